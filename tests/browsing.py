"""What the tests in a browser share. Their fixtures are in cli/conftest.py."""

from urllib.parse import urljoin

MARKUP = '"><img src=x onerror=alert(1) class=injected><script>alert(2)</script>{{ 7*7 }}'
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def signed_in(page, view, folder):
    """The viewer's address, once the browser has its cookie."""
    address = view(folder)
    page.request.get(address)
    return urljoin(address, "/")


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def text(page):
    return page.inner_text("main")
