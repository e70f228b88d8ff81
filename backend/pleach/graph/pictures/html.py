"""A picture as one page with no script: the SVG, and beside it each node's text in full."""

from collections import defaultdict
from html import escape

from pleach.graph.pictures import svg
from pleach.graph.pictures.palette import DARK, LIGHT
from pleach.graph.pictures.picture import Arrow, Box, Picture, clipped

_STYLE = f"""
:root {{ --page: {LIGHT.page}; --text: {LIGHT.text}; --aside: {LIGHT.aside} }}
@media (prefers-color-scheme: dark) {{
  :root {{ --page: {DARK.page}; --text: {DARK.text}; --aside: {DARK.aside} }}
}}
:root {{ color-scheme: light dark; background: var(--page); color: var(--text) }}
body {{ margin: 0; height: 100vh; display: grid; grid-template: 100% / 1fr min(24rem, 35%) }}
body {{ font: 14px/1.45 system-ui, sans-serif }}
main, aside {{ overflow: auto }}
main svg {{ display: block; margin: auto }}
body:has(#fit:checked) svg {{ max-width: 100%; max-height: 100%; }}
.box {{ scroll-margin: 40vh 20vw }}
.box:target rect {{ stroke-width: 4 }}
aside {{ border-left: 1px solid #8884; overflow-wrap: anywhere }}
aside > * {{ display: block; padding: .7rem 1rem; border-bottom: 1px solid #8884 }}
h2 {{ margin: 0; font-size: inherit }}
a {{ color: inherit }}
small, p {{ margin: 0; color: var(--aside); font-size: 13px; font-weight: normal }}
pre {{ margin: .3rem 0; font-size: 12px; white-space: pre-wrap }}
"""


def render(picture: Picture) -> str:
    leaving = defaultdict(list)
    for arrow in picture.arrows:
        leaving[arrow.source].append(arrow)
    entries = "\n".join(_entry(box, leaving[box.id]) for box in picture.boxes if box.type)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{escape(clipped(picture.title, 80))}</title>
<style>{_STYLE}</style>
<main tabindex="0">{svg.render(picture)}</main>
<aside>
<label><input type="checkbox" id="fit"> Fit to the window</label>
{entries}
</aside>
</html>
"""


def _entry(box: Box, arrows: list[Arrow]) -> str:
    facts = ", ".join(filter(None, [box.type, box.standing]))
    notes = [escape(note) for note in box.notes]
    for arrow in arrows:
        taken = " (taken)" if arrow.taken else ""
        notes.append(f"→ {_link(arrow.target)} {escape(arrow.caption)}{taken}")
    return (
        f"<section><h2>{_link(box.id)} <small>{escape(facts)}</small></h2>"
        f"<pre>{escape(box.text)}</pre><p>{'<br>'.join(notes)}</p></section>"
    )


def _link(id: str) -> str:
    return f'<a href="#node-{escape(id)}">{escape(id)}</a>'
