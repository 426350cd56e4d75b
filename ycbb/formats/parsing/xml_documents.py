"""Parsing XML, with errors that give the line."""

import io
import re
from xml.etree import ElementTree

import defusedxml.ElementTree

from ycbb.formats.parsing.source import Source


def parse_xml(source: Source) -> ElementTree.Element:
    """Entities are refused, never expanded."""
    data = source.data.lstrip()
    try:
        # Declarations precede the root, so the guarded parser need not go further; it is slow.
        if b"<!DOCTYPE" in data or b"\0" in data[:200]:
            next(defusedxml.ElementTree.iterparse(io.BytesIO(data), events=("start",)))
        return ElementTree.fromstring(data)
    except defusedxml.DefusedXmlException:
        remedy = "Remove the DOCTYPE; annotation files need none."
        raise source.error("XML entities are not allowed", remedy=remedy) from None
    except ElementTree.ParseError as error:
        line = error.position[0] + source.data.count(b"\n", 0, len(source.data) - len(data))
        cause = re.sub(r": line \d+, column \d+$", "", str(error))
        remedy = "Check that the file is complete, and that & is written &amp;."
        raise source.error(f"invalid XML ({cause})", f"line {line}", remedy) from None
    except (LookupError, ValueError) as error:
        raise source.error(f"invalid XML ({error})", "line 1", "Save it as UTF-8.") from None
