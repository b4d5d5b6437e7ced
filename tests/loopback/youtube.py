from datetime import datetime

from .site import KEY, Reply, Site, iso, page_of


def refusal(reason, status=403):
    return Reply({"error": {"code": status, "message": f"About {KEY}", "errors": [{"reason": reason}]}}, status)


class YouTube(Site):
    """A tree has two levels below its video."""

    name = "youtube"

    @property
    def settings(self):
        return {"youtube_url": self.url, "youtube_key": KEY}

    def id(self, post):
        return f"id{post.number:09}"

    def address(self, post):
        return f"https://www.youtube.com/watch?v={self.id(post.root)}&t=5s"

    def answer(self, request):
        query, token = request.query, request.query.get("pageToken")
        if request.headers["X-Goog-Api-Key"] != KEY:
            return refusal("badRequest", 400)
        match request.path:
            case ["videos"] if "id" in query:
                video = self._find(query["id"])
                snippet = video and {"title": video.text, "channelTitle": "Kitchen", "publishedAt": iso(video.time)}
                return {"items": [{"id": query["id"], "snippet": snippet}] if video and not video.deleted else []}
            case ["videos"]:
                return _page(self.listing(token), lambda video: {"id": self.id(video)})
            case ["search"]:
                since = datetime.fromisoformat(query.get("publishedAfter", iso(1))).timestamp()
                return _page(self.listing(token, query["q"], since), lambda video: {"id": {"videoId": self.id(video)}})
            case ["channels"]:
                return {"items": [{"id": "UC1", "contentDetails": {"relatedPlaylists": {"uploads": "UU1"}}}]}
            case ["playlistItems"]:
                return _page(self.listing(token), lambda video: {"contentDetails": {"videoId": self.id(video)}})
            case ["commentThreads"]:
                return _page(page_of(self._find(query["videoId"]).shown, token), self._top)
            case ["comments"]:
                return _page(page_of(self._find(query["parentId"]).shown, token), self._comment)
        return refusal("notFound", 404)

    def _find(self, id_):
        return self.posts.get(int(id_.removeprefix("id")))

    def _top(self, post):
        top = {"id": self.id(post), "snippet": {"topLevelComment": self._comment(post), "totalReplyCount": post.count}}
        return top | ({"replies": {"comments": list(map(self._comment, post.shown[:5]))}} if post.shown else {})

    def _comment(self, post):
        snippet = {"textDisplay": post.text, "authorDisplayName": "@writer", "likeCount": post.score}
        snippet |= {"publishedAt": iso(post.time), "updatedAt": iso(post.edited or post.time)}
        return {
            "id": self.id(post),
            "snippet": snippet | ({"parentId": self.id(post.parent)} if post.parent.parent else {}),
        }


def _page(page, shape):
    return {"items": list(map(shape, page[0])), "nextPageToken": page[1]}
