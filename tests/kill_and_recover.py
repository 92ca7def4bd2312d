"""
Trains CONFIG once unbroken, then ten times killed and recovered, under FOLDER.

It forks for each run, which spares AllenNLP's start-up. Runs die by SIGKILL at a random time;
every other one instead dies halfway through writing a randomly chosen file.
"""

import os
import random
import signal
import sys
import time
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import torch
import torch._dynamo  # or each optimiser would import it anew
from allennlp.commands.train import train_model_from_file

import qa_plugin  # noqa: F401


def train(config, folder, recover=False, fatal_save=None):
    save, saves = torch.save, count()

    def save_or_die(state, file):
        save(state, file)
        if next(saves) == fatal_save:
            file.flush()
            file.truncate(file.tell() // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    torch.save = save_or_die
    train_model_from_file(config, folder, recover=recover)


def started(*arguments):
    process = get_context("fork").Process(target=train, args=arguments)
    process.start()
    while process.is_alive() and not (arguments[1] / "log").exists():
        time.sleep(0.002)
    return process


def main(config, root):
    generator = random.Random(0)
    unbroken, start = started(config, root / "unbroken"), time.time()
    unbroken.join()
    seconds, killed = time.time() - start, 0
    for attempt in range(40):
        folder = root / f"attempt{attempt}"
        process = started(config, folder, False, generator.randrange(16) if killed % 2 else None)
        process.join(None if killed % 2 else generator.uniform(0, seconds))
        process.kill()
        process.join()
        if process.exitcode == -signal.SIGKILL:
            started(config, folder, True).join()
            folder.rename(root / f"killed{killed}")
            if (killed := killed + 1) == 10:
                return


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
