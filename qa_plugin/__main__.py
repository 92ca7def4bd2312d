"""`python -m qa_plugin COMMAND` is `qa COMMAND`."""

from qa_plugin.commands.main import main

if __name__ == "__main__":
    main()
