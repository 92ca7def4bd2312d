"""`python -m qa_plugin COMMAND`: the `allennlp` command with this plugin loaded, in any folder."""

import sys

if __name__ == "__main__":
    from allennlp.__main__ import run

    if sys.argv[1:2] == ["train"]:  # the processes of a distributed run import only what is named
        sys.argv += ["--include-package", "qa_plugin"]
    run()
