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


def forms_of(page):
    """By each button's text: where it posts, and the hidden fields with its own."""
    found = {}
    for action, form in re.findall('(?s)<form[^>]*method="post" action="([^"]*)"(.*?)</form>', page.text):
        hidden = {name: html.unescape(value) for name, value in re.findall(_HIDDEN, form)}
        for attributes, text in re.findall("(?s)<button([^>]*)>(.*?)</button>", form):
            own = dict(re.findall(r'name="(\w+)" value="(\w+)"', attributes))
            found.setdefault(text, (html.unescape(action), hidden | own))
    return found
