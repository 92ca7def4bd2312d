"""The number of lanes on machines of other sizes, which are faked at the operating system."""

import io
import os
import random
import sys
import threading

import pytest
import torch

from qa_plugin.core.lanes import Lanes, _granted_of, in_lane
from qa_plugin.nn.execution.lanes import TorchLanes
from qa_plugin.reading.sizes import dealt
from tests.support import batch_of, dev_examples, run, untrained

V2 = "/sys/fs/cgroup/cpu.max"
V1_QUOTA, V1_PERIOD = "/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "/sys/fs/cgroup/cpu/cpu.cfs_period_us"


@pytest.fixture
def machine(monkeypatch):
    """Call it with the cores that the affinity allows, of 64, and the files of a cgroup."""
    threads, exists, real_open, files = torch.get_num_threads(), os.path.exists, open, {}

    def fake_exists(path):
        return path in files if path in (V2, V1_QUOTA, V1_PERIOD) else exists(path)

    def fake_open(path, *rest, **options):
        return io.StringIO(files[path]) if path in files else real_open(path, *rest, **options)

    def become(cores, cgroup=()):
        files.clear()
        files.update(cgroup)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)), raising=False)
        torch.set_num_threads(cores)  # as torch does, which knows no quotas
        _granted_of.cache_clear()

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os.path, "exists", fake_exists)
    monkeypatch.setattr("builtins.open", fake_open)
    yield become
    torch.set_num_threads(threads)
    _granted_of.cache_clear()


@pytest.mark.parametrize(
    ("cores", "cgroup", "light_lanes", "torch_lanes", "share"),
    [
        (1, {}, 1, 1, 1),
        (2, {}, 2, 2, 1),
        (3, {}, 3, 3, 1),
        (11, {}, 11, 5, 2),
        (16, {V2: "max 100000"}, 16, 8, 2),
        (16, {V2: "400000 100000"}, 4, 4, 1),
        (16, {V2: "50000 100000"}, 1, 1, 1),
        (2, {V2: "400000 100000"}, 2, 2, 1),
        (16, {V1_QUOTA: "250000", V1_PERIOD: "100000"}, 3, 3, 1),
        (4, {V1_QUOTA: "-1", V1_PERIOD: "100000"}, 4, 4, 1),
    ],
)
def test_lanes_follow_affinity_and_quota(machine, cores, cgroup, light_lanes, torch_lanes, share):
    machine(cores, cgroup)
    assert (Lanes().count(), TorchLanes().count()) == (light_lanes, torch_lanes)
    assert TorchLanes("cuda").count() == 1
    all_at_once = threading.Barrier(torch_lanes, timeout=30)

    def threads_of_a_lane(_):
        all_at_once.wait()
        return torch.get_num_threads()

    shares = TorchLanes().pool().map(threads_of_a_lane, range(torch_lanes))
    assert list(shares) == [share] * torch_lanes
    assert torch.get_num_threads() == cores


def test_omp_num_threads_overrules_the_quota(machine, monkeypatch):
    machine(4, {V2: "100000 100000"})
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert (Lanes().count(), TorchLanes().count()) == (4, 4)


@pytest.mark.parametrize(
    ("cores", "items", "in_lanes"), [(2, 1, False), (2, 2, True), (8, 4, False), (8, 7, True)]
)
def test_work_goes_to_the_lanes_if_it_fills_most(machine, cores, items, in_lanes):
    machine(cores)
    assert Lanes().map(lambda _: in_lane(), range(items)) == [in_lanes] * items


def test_four_lanes_repeat_a_seeded_step_exactly_and_agree_with_one(machine, tmp_path):
    model, reader = untrained(tmp_path, "bidaf")
    batch = batch_of(dev_examples()[:8], reader)

    def gradients(cores, seed):
        machine(cores)
        torch.manual_seed(seed)
        found = torch.autograd.grad(model(batch)["loss"], list(model.parameters()))
        return torch.cat([gradient.flatten() for gradient in found])

    torch.testing.assert_close(gradients(4, 0), gradients(1, 0), atol=1e-5, rtol=1e-3)
    model.train()  # with dropout
    first = gradients(4, 0)
    assert torch.equal(gradients(4, 0), first)
    assert not torch.equal(gradients(4, 1), first)


def test_counting_cores_leaves_the_environment_alone():
    program = """
import os
from qa_plugin.core.lanes import Lanes
before = dict(os.environ)
print(Lanes().count() > 0, os.environ == before)
"""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("KMP_", "OMP_"))}
    assert run(sys.executable, "-c", program, env=environment).stdout.split() == ["True", "True"]


def test_a_batch_goes_backward_part_by_part_with_the_gradients_of_the_whole(
    machine, tmp_path, monkeypatch
):
    model, reader = untrained(tmp_path, "bidaf")
    examples, weights = dev_examples()[:6], list(model.parameters())
    machine(1)
    alone = [model(batch_of([example], reader))["loss"] for example in examples]
    expected = torch.autograd.grad(3 * sum(alone) / 6, weights)

    steps = []
    monkeypatch.setattr("qa_plugin.models.base.PART_TOKENS", 1)
    model.head.register_forward_hook(lambda *_: steps.append("forward"))
    model.head.start.weight.register_hook(lambda _: steps.append("backward"))
    loss = model(batch_of(examples, reader))["loss"]
    assert steps == ["forward", "backward"] * 6
    found = torch.autograd.grad(3 * loss, weights)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("seed", range(20))
def test_dealt_parts_have_everything_once_and_are_even(seed):
    draw = random.Random(seed)
    sizes = [draw.randint(1, 400) for _ in range(draw.randint(1, 60))]
    parts = dealt(sizes, lanes=3, most=1000)
    totals = [sum(sizes[index] for index in part) for part in parts]
    assert sorted(index for part in parts for index in part) == list(range(len(sizes)))
    assert len(parts) % 3 == 0 or len(parts) == len(sizes)
    assert max(totals) - min(totals) <= max(sizes) and max(totals) <= 1000 + max(sizes)
