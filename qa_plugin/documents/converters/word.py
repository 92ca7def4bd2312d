"""Word's .docx, by way of HTML."""

from io import BytesIO
from zipfile import BadZipFile, ZipFile

import mammoth

from qa_plugin.core.errors import InputError
from qa_plugin.documents.converters.parts import Document
from qa_plugin.documents.converters.web import from_marked_html

MOST_XML_MEGABYTES = 20

_STYLES = """
p[style-name='Title'] => h1[data-title='']:fresh
p[style-name^='toc '] => !
p[style-name^='List Bullet'] => ul > li:fresh
p[style-name^='List Number'] => ol > li:fresh
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
"""


def convert(data: bytes) -> Document:
    try:
        members = ZipFile(BytesIO(data)).infolist()
    except BadZipFile:
        raise InputError("it is damaged, has a password, or is not really a .docx") from None
    # zipfile unpacks no more than a member declares.
    unpacked = sum(each.file_size for each in members if each.filename.endswith((".xml", ".rels")))
    if unpacked > MOST_XML_MEGABYTES * 1_000_000:
        raise InputError(f"too large: its text unpacks to over {MOST_XML_MEGABYTES} MB of XML")
    html = mammoth.convert_to_html(
        BytesIO(data),
        style_map=_STYLES,
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=lambda image: [],
    )
    return from_marked_html(html.value)
