import html
import re

from .site import PAGE, Reply, Site

MOST_HITS = 1_000


class HackerNews(Site):
    name = "hackernews"

    @property
    def settings(self):
        return {"hackernews_url": f"{self.url}/api/v1", "hackernews_firebase_url": f"{self.url}/v0"}

    def id(self, post):
        return str(post.number)

    def address(self, post):
        return f"https://news.ycombinator.com/item?id={post.number}"

    def answer(self, request):
        match request.path:
            case ["api", "v1", "search" | "search_by_date"]:
                return self._search(request.query)
            case ["api", "v1", "items", number] if int(number) in self.posts:
                return self._indexed(self.posts[int(number)])
            case ["v0", "item", name]:
                post = self.posts.get(int(name.removesuffix(".json")))
                return self._item(post) if post and not post.hidden else None
        return Reply({"error": "Not Found"}, 404)

    def _search(self, query):
        found = [post for post in self.posts.values() if not (post.parent or post.deleted or post.hidden)]
        if "query" in query:
            found = sorted((post for post in found if query["query"] in post.text), key=lambda post: -post.time)
        for sign, time in re.findall(r"(>=|<)(\d+)", query.get("numericFilters", "")):
            found = [post for post in found if (post.time < int(time)) == (sign == "<")]
        hits = [{"objectID": self.id(post), "created_at_i": post.time} for post in found[:MOST_HITS]]
        start = int(query["page"]) * PAGE
        return {"hits": hits[start : start + PAGE], "nbPages": -(-len(hits) // PAGE), "nbHits": len(found)}

    def _indexed(self, post):
        item = {"id": post.number, "parent_id": post.parent and post.parent.number, "story_id": post.root.number}
        item["children"] = [self._indexed(reply) for reply in post.placed]
        if post.deleted or post.removed:
            return item
        return item | {"author": "writer", "created_at_i": post.time, "points": None, **_words(post)}

    def _item(self, post):
        item = {"id": post.number, "time": post.time, "kids": [reply.number for reply in post.replies]}
        item |= {"parent": post.parent.number} if post.parent else {"descendants": post.total, "score": post.score}
        if post.removed:
            return item | {"dead": True, "text": "[flagged]"}
        return item | ({"deleted": True} if post.deleted else {"by": "writer", **_words(post)})


def _words(post):
    return {"text": html.escape(post.text)} if post.parent else {"title": post.text}
