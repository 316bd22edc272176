"""Reads the portal's pages without a browser."""

import html
import re

_HIDDEN = r'type="hidden" name="([^"]+)" value="([^"]*)"'


def words(page):
    """The text of the page's main part."""
    main = page.text.partition("<main")[2].partition(">")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", main)).split())


def wrong_field(page):
    return re.search(r'name="(\w+)"[^>]*aria-invalid', page.text)[1]


def hidden_values(page):
    return dict(re.findall(_HIDDEN, page.text))


def link(page, text):
    return html.unescape(re.search(f'href="([^"]*)">{text}<', page.text)[1])


def secret(page):
    return re.search('class="secret">(.*?)<', page.text)[1]


def form_at(page, action):
    """The hidden fields of the first form whose action ends like this."""
    form = re.search(f'(?s)<form[^>]*action="[^"]*{re.escape(action)}".*?</form>', page.text)[0]
    return {name: html.unescape(value) for name, value in re.findall(_HIDDEN, form)}


def text_in(page, field):
    return html.unescape(re.search(f'(?s)<textarea[^>]*name="{field}"[^>]*>\n(.*?)</textarea>', page.text)[1])
