"""Servers on loopback that play the platforms. All hold the same simple forum, each in its own API's shapes.

with HackerNews() as site:
    story = site.add("The kettle is loud")
    site.add("It is fine", story)
    subprocess.run(["threadtone", "collect", "hackernews"], env=os.environ | site.variables)
"""

from .bluesky import Bluesky
from .hackernews import HackerNews
from .mastodon import Mastodon
from .reddit import Reddit
from .site import KEY, Reply
from .youtube import YouTube

__all__ = ["KEY", "Bluesky", "HackerNews", "Mastodon", "Reddit", "Reply", "YouTube"]
