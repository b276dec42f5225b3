"""Reading a page back, and tables whose text is awkward to show."""

from html.parser import HTMLParser

import pandas as pd

HOSTILE = [
    "<script>top.ran=1</script>",
    '"><img src=x onerror="top.ran=1">',
    "</text></svg><svg onload=top.ran=1>",
    "</title></style></pre><script>top.ran=1</script>",
    "$\\frac{1}{ $ &amp; \\N",
    "退款 `a` *b* #35; %%",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(html)
        self.text = " ".join("".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_endtag(self, tag):
        if tag in ("td", "th", "text"):
            self.texts.append(" ")

    def handle_data(self, data):
        self.texts.append(data)

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


def train_on_text(wh, column, labels, **options):
    """A model whose one column is named `column`, and whose values and classes are `labels`."""
    rows = pd.DataFrame({column: labels * 4, column + "?": labels * 4, column + "!": 1})
    return wh.train(rows, column + "?", **options)
