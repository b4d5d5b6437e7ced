import html
import re

from .site import PAGE, Reply, Site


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
                page, since = int(request.query["page"]), re.search(r">=(\d+)", request.query.get("numericFilters", ""))
                posts, more = self.listing(page * PAGE, request.query.get("query"), int(since[1]) if since else 0)
                return {"hits": [{"objectID": self.id(post)} for post in posts], "nbPages": page + 1 + bool(more)}
            case ["api", "v1", "items", number] if int(number) in self.posts:
                return self._indexed(self.posts[int(number)])
            case ["v0", "item", name]:
                post = self.posts.get(int(name.removesuffix(".json")))
                return self._item(post) if post and not post.hidden else None
        return Reply({"error": "Not Found"}, 404)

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
