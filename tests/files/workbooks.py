"""The least that makes an Excel workbook."""

import io
import zipfile
from datetime import datetime, timedelta
from xml.sax.saxutils import escape

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(members):
    with io.BytesIO() as stream:
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return stream.getvalue()


def _cell(place, value):
    if isinstance(value, datetime):
        days = (value - datetime.fromisoformat("1899-12-30")) / timedelta(days=1)
        return f'<c r="{place}" s="1"><v>{days}</v></c>'
    if isinstance(value, str):
        return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return f'<c r="{place}"><v>{value}</v></c>'


def _links(kind, targets):
    links = "".join(
        f'<Relationship Id="r{n}" Type="{_LINKS}/{kind}" Target="{target}"/>'
        for n, target in enumerate(targets)
    )
    return f"<Relationships>{links}</Relationships>"


def workbook(sheets, more_xml=""):
    listed = "".join(
        f'<sheet name="{s}" sheetId="{n + 1}" r:id="r{n}"/>' for n, s in enumerate(sheets)
    )
    parts = {
        "_rels/.rels": _links("officeDocument", ["xl/workbook.xml"]),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}">'
        f"<sheets>{listed}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _links(
            "worksheet", [f"worksheets/{n}.xml" for n in range(len(sheets))]
        ),
        "xl/styles.xml": f'<styleSheet {_MAIN}><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/>'
        "</cellXfs></styleSheet>",
    }
    for n, rows in enumerate(sheets.values()):
        cells = [
            "".join(_cell(f"{chr(65 + column)}{line}", value) for column, value in enumerate(row))
            for line, row in enumerate(rows, 1)
        ]
        xml = "".join(f'<row r="{line}">{each}</row>' for line, each in enumerate(cells, 1))
        parts[f"xl/worksheets/{n}.xml"] = (
            f"<worksheet {_MAIN}><sheetData>{xml}{more_xml}</sheetData></worksheet>"
        )
    return zipped(parts)
