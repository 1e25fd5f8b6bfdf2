"""Reads responses as a visitor would."""

import csv
import io
from xml.etree import ElementTree

from selectolax.lexbor import LexborHTMLParser


def html_of(response, status=200):
    assert response.status_code == status
    return LexborHTMLParser(response.text)


def text_of(node):
    return " ".join(node.text().split())


def texts(document, selector):
    return [text_of(node) for node in document.css(selector)]


def main_text(response, status=200):
    return text_of(html_of(response, status).css_first("main"))


def words_in(picture):
    return [
        node.text or "" for node in ElementTree.fromstring(picture.content).findall(".//{*}text")
    ]


def csv_of(response):
    assert response.status_code == 200
    return list(csv.DictReader(io.StringIO(response.getvalue().decode())))
