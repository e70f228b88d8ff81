"""Small Python projects, each of which shows much of what its runner can report."""

import sys
from pathlib import Path

TOOLS = Path(sys.prefix) / "python-tools"
"""A virtualenv with Django, coverage.py and pytest's plug-ins. `scripts/python-tools` makes it."""

SHOP = '''\
def price(count):
    """
    >>> price(2)
    6
    """
    if count < 0:
        raise ValueError(
            "negative"
        )
    return count * 3


def discount():
    return 1
'''

PYTEST = {
    "pytest.ini": "[pytest]\naddopts = -x -p no:cacheprovider --doctest-modules\n",
    "src/shop.py": SHOP,
    "tests/test_broken.py": "import os\nimport missing\n",
    "tests/test_shop.py": """\
import subprocess
import sys

import pytest

from shop import price


def test_wrong():
    assert price(1) == 4


@pytest.mark.parametrize("where", [__file__, object()], ids=str)
def test_each(where):
    assert price(0) == 0


class TestMarks:
    @pytest.mark.skip
    def test_skipped(self):
        pass

    @pytest.mark.xfail
    def test_expected(self):
        assert False


@pytest.fixture
def leaky():
    yield
    raise OSError("still open")


def test_leak(leaky):
    pass


def test_parts(subtests):
    for count in (0, 1):
        with subtests.test(f"count={count}"):
            assert price(count) == 0


def test_nested(tmp_path):
    (tmp_path / "test_inner.py").write_text(
        "import unittest\\nclass T(unittest.TestCase):\\n  def test_inner(self): pass"
    )
    subprocess.run([sys.executable, "-m", "unittest"], cwd=tmp_path, check=True)
""",
}

UNITTEST = {
    "src/shop.py": SHOP,
    "tests/__init__.py": "",
    "tests/test_broken.py": "import os\ndef (\n",
    "tests/test_shop.py": """\
import unittest

from shop import price


class Prices(unittest.TestCase):
    def test_wrong(self):
        self.assertEqual(price(1), 4)

    def test_right(self):
        self.assertEqual(price(1), 3)

    def test_parts(self):
        for count in (0, 1):
            with self.subTest(count=count):
                self.assertEqual(price(count), 0)

    @unittest.skip("later")
    def test_skipped(self):
        pass

    @unittest.expectedFailure
    def test_expected(self):
        self.fail()


class Stock(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError("no warehouse")

    def test_count(self):
        pass


if __name__ == "__main__":
    unittest.main()
""",
}

MARKED = {
    "stock.py": '''\
"""Counts."""
from __future__ import annotations
import enum, typing
if typing.TYPE_CHECKING:
    import missing


class Size(enum.Enum):
    """Sizes."""
    SMALL = 1


def count(text):
    """Parses."""
    try:
        number = int(text)
    except TypeError:  # pragma: no cover
        raise
    if number < 0:
        return 0
    elif number > 9:  # pragma: no cover
        return 9
    return number


def killed():
    import os
    os.kill(os.getpid(), 9)


def interrupted():
    count("x")
    return 1


if __name__ == "__main__":
    count("1")
''',
    "shop.py": SHOP,
    "unused.py": "A = 1\n",
    "script.py": "import shop\nshop.discount()\n",
    "text.py": "A = 2\nB = 3\n",
    "kernel.py": "def double(n):\n    return 2 * n\n",
    "test_it.py": """\
import importlib, marshal, multiprocessing, pathlib, pickle, subprocess, sys, unittest
import inspect, kernel, stock

class Marks(unittest.TestCase):
    def test_the_module_is_as_written(self):
        importlib.reload(stock)
        assert (stock.__doc__, stock.count.__doc__) == ("Counts.", "Parses.")
        names = "Size annotations count enum interrupted killed typing".split()
        assert [name for name in dir(stock) if name[:2] != "__"] == names
        assert pickle.loads(pickle.dumps(stock.count))("1") == len(stock.Size)
        assert str(inspect.signature(stock.count)) == "(text)"
        self.assertRaises(ValueError, stock.interrupted)

    def test_bytecode_is_plain(self):
        code = kernel.double.__code__
        assert marshal.loads(marshal.dumps(code)).co_freevars == ()

    def test_other_processes(self):
        child = multiprocessing.get_context("fork").Process(target=stock.killed)
        child.start()
        child.join()
        subprocess.run([sys.executable, "script.py"], check=True)
        look = "import shop, sys; shop.price(1); assert not {'ast', 'json'} & {*sys.modules}"
        subprocess.run([sys.executable, "-c", look], check=True)
        exec(pathlib.Path("text.py").read_text(), {})
""",
}
"""Its tests pass only if measuring their lines goes unnoticed."""

DJANGO = {
    "manage.py": """\
import os
import sys

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
    execute_from_command_line(sys.argv)
""",
    "settings.py": """\
SECRET_KEY = "test"
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
""",
    "shop/__init__.py": "",
    "shop/models.py": """\
from django.db import models


class Item(models.Model):
    def price(self):
        return 3

    def discount(self):
        return 1
""",
    "shop/tests.py": """\
from django.test import TestCase

from shop.models import Item


class Prices(TestCase):
    def test_dear(self):
        self.assertEqual(Item().price(), 4)

    def test_right(self):
        self.assertEqual(Item().price(), 3)


class Stock(TestCase):
    def test_count(self):
        Item.objects.create()
        self.assertEqual(Item.objects.count(), 1)
""",
}
