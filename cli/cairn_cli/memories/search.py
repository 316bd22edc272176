"""`cairn search`."""

import shutil
import textwrap

from cairn_cli.output import Json, one_line, print_json, provenance, quoted
from cairn_client.configuration import find_scope
from cairn_client.transport import Server


def run(scope: str, arguments: Json, as_json: bool) -> None:
    found = Server.configured().call("memory_search", scope=find_scope(scope), **arguments)
    if as_json:
        return print_json(found)
    width = min(shutil.get_terminal_size().columns, 120)
    print(found["notice"] if found["results"] else found["message"])
    if found["results"] and found.get("match") == "weak":
        print("\nThese match only weakly. The team may not have written this down.")
    for place, hit in enumerate(found["results"], arguments.get("offset", 0) + 1):
        print(f"\n{place}. {one_line(hit['title'])}\n   {provenance(hit)}")
        for part in ("file", "section"):
            if hit.get(part):
                print(f"   {part} {quoted(hit[part])}")
        print(textwrap.fill(one_line(hit.get("snippet", "")), width, initial_indent="   | ", subsequent_indent="   | "))
    if found["omitted"]:
        print(f"\n{found['omitted']} more did not fit. Narrow the search.")
    if found.get("degraded"):
        print(f"\nThis search was weaker than usual: {found['degraded']}")
    return None
