"""The sizes above which a search stops comparing every passage."""

VAST_PASSAGES = 20_000  # in its reach
BREADTH = 40  # past that, it scans this many sketches for each unit of the root of their number
