"""Archives with something changed in them."""

import io
import json
import tarfile


def rewritten(archive, target, changes):
    """`changes` maps a member's name to a function of its bytes, or to None to leave it out."""
    with tarfile.open(archive) as old, tarfile.open(target, "w:gz", compresslevel=1) as new:
        for member in old:
            change = changes.get(member.name, bytes)
            if member.isfile() and change:
                content = change(old.extractfile(member).read())
                member.size = len(content)
                new.addfile(member, io.BytesIO(content))
    return target


def with_setting(key, value):
    """A change to a config.json, at a dotted key."""

    def change(content):
        node = config = json.loads(content)
        *path, last = key.split(".")
        for part in path:
            node = node[int(part) if isinstance(node, list) else part]
        node[last] = value
        return json.dumps(config).encode()

    return change


def flipped(content, bit):
    changed = bytearray(content)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)
