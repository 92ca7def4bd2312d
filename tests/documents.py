"""Small documents, and ways to look at their passages, for the tests of documents."""

import io
import zipfile

import pytest

from qa_plugin.documents.converters import formats, isolation
from qa_plugin.documents.passages import passages_of


@pytest.fixture(name="read")
def read_fixture(tmp_path):
    def passages(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return passages_of(tmp_path / name, name)

    return passages


@pytest.fixture(name="in_process")
def in_process_fixture(monkeypatch):
    """Spares the start of a process for each PDF and Word file."""
    monkeypatch.setattr(formats, "converted_apart", isolation.converted)


def blocks(passages):
    return [(b.kind, p.text[b.start : b.end]) for p in passages for b in p.blocks]


def texts(passages):
    return [text for _, text in blocks(passages)]


def source_of(word, passages):
    (source,) = [p.source_at(p.text.index(word)) for p in passages if word in p.text]
    return source


def pdf(*pages, trailer=""):
    """Each page is a list of (height, text), or of (height, text, font, size)."""
    faces = "Helvetica", "Helvetica-Bold", "Courier"
    fonts = "".join(
        f"/{face} <</Type /Font /Subtype /Type1 /BaseFont /{face} /Encoding /WinAnsiEncoding>>"
        for face in faces
    )

    def shown(height, text, font="Helvetica", size=11):
        return f"BT /{font} {size} Tf 72 {height} Td <{text.encode('cp1252').hex()}> Tj ET\n"

    kids = " ".join(f"{3 + 2 * i} 0 R" for i in range(len(pages)))
    objects = [
        "<</Type /Catalog /Pages 2 0 R>>",
        f"<</Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 842]>>",
    ]
    for lines in pages:
        stream = "".join(shown(*line) for line in lines)
        contents = f"/Contents {len(objects) + 2} 0 R /Resources <</Font <<{fonts}>>>>"
        objects.append(f"<</Type /Page /Parent 2 0 R {contents}>>")
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}endstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"<</Size {len(objects) + 1} /Root 1 0 R {trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}{table}trailer\n{end}".encode()


def docx(*body):
    def xml(root, content):
        space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
        return f'<w:{root} xmlns:w="{space}">{content}</w:{root}>'

    def relation(kind, target):
        schemas = "http://schemas.openxmlformats.org"
        return (
            f'<Relationships xmlns="{schemas}/package/2006/relationships"><Relationship Id="r1" '
            f'Type="{schemas}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
            "</Relationships>"
        )

    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{name}"><w:name w:val="{name}"/></w:style>'
        for name in ("Title", "heading 1", "List Bullet", "toc 1")
    )
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("_rels/.rels", relation("officeDocument", "word/document.xml"))
        file.writestr("word/_rels/document.xml.rels", relation("styles", "styles.xml"))
        file.writestr("word/document.xml", xml("document", f"<w:body>{''.join(body)}</w:body>"))
        file.writestr("word/styles.xml", xml("styles", styles))
    return packed.getvalue()


def paragraph(text, style=None):
    styled = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{styled}<w:r><w:t>{text}</w:t></w:r></w:p>"
