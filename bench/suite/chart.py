"""One SVG: a panel of bars for each measure, on a logarithmic scale."""

import math
from html import escape

from .figures import number

WIDTH, LEFT, BARS, ROW, TITLE = 440, 100, 260, 20, 44
OURS, OTHERS = "#2563eb", "#94a3b8"


def panel(title: str, values: dict[str, float], x: int, y: int) -> str:
    low = math.floor(math.log10(min(values.values())) - 0.3)
    high = math.log10(max(values.values()))
    parts = [f'<text x="12" y="28" font-weight="600">{escape(title.replace("`", ""))}</text>']
    for row, (name, value) in enumerate(values.items()):
        top, width = TITLE + row * ROW, BARS * (math.log10(value) - low) / (high - low)
        colour = OURS if row == 0 else OTHERS
        parts += [
            f'<text x="{LEFT - 8}" y="{top + 11}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{top}" width="{width:.0f}" height="14" fill="{colour}"/>',
            f'<text x="{LEFT + width + 6:.0f}" y="{top + 11}">{number(value)}</text>',
        ]
    return "\n".join([f'<g transform="translate({x} {y})">', *parts, "</g>"])


def draw(measures: dict[str, dict[str, float]]) -> str:
    step = TITLE + ROW * max(map(len, measures.values()))
    height = step * math.ceil(len(measures) / 2) + 32
    panels = [
        panel(title, values, WIDTH * (place % 2), step * (place // 2))
        for place, (title, values) in enumerate(measures.items())
    ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * WIDTH}" height="{height}" '
            'font-family="sans-serif" font-size="13" fill="#0f172a">',
            '<rect width="100%" height="100%" fill="white"/>',
            *panels,
            f'<text x="12" y="{height - 10}" fill="#64748b">Logarithmic scales. '
            "Shorter is better in the first panel, and longer in the others.</text>",
            "</svg>\n",
        ]
    )
