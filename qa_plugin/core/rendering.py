from typing import Any

import jinja2

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("qa_plugin", "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_PAGES.filters["percent"] = lambda share: f"{100 * share:.1f}"


def render(page: str, **values: Any) -> str:
    """One self-contained HTML text. Every value is escaped."""
    return _PAGES.get_template(page).render(values)
