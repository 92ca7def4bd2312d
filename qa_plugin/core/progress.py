import logging

# The one logger whose INFO a quiet command shows.
progress = logging.getLogger("qa_plugin.progress")
