"""What the tests of the `sennit` program's commands share."""

from html.parser import HTMLParser

from harness import (
    ROOT,
    model_from_text,
    random_array,
)

X = random_array(1, 4, 8, 8)
A, B = random_array(2, 3, seed=1), random_array(2, 3, seed=2)
QUICKLY = ("--seconds", "0.02")
SHARPEN = ROOT / "examples" / "sharpen" / "sharpen.spvasm"

NETWORK = model_from_text(
    """g (float[1,4,8,8] x) => (float[1,16,8,8] y) {
      [left] a = Conv<pads=[1,1,1,1]>(x, wa)
      [rectify] r = Relu(a)
      [right] b = Conv(x, wb)
      [join] c = Concat<axis=1>(r, b)
      [mix] y = Conv(c, wc)
    }""",
    {
        "wa": random_array(32, 4, 3, 3),
        "wb": random_array(16, 4, 1, 1),
        "wc": random_array(16, 48, 1, 1),
    },
)
TWO_BY_TWO = model_from_text(
    """g (float[N,K] a, float[N,K] b) => (float[N,K] difference, float[N,K] product) {
      difference = Sub(a, b)
      product = Mul(a, b)
    }"""
)
UNSUPPORTED = model_from_text(
    """g (float[2,2] x) => (float z) {
      y = Frobnicate(x)
      z = Twiddle(y)
    }"""
)


def assert_refused(sennit, arguments, *parts):
    """One line on standard error that has every part, nothing else, and status 2."""
    result = sennit.call(*arguments, status=2)
    (message,) = result.stderr.splitlines()
    assert not result.stdout
    assert [part for part in parts if str(part) not in message] == [], message


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def count(self, tag, style):
        return sum(t == tag and style in a.get("class", "").split() for t, a in self.elements)
