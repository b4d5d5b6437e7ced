import html

from .site import KEY, Reply, Site, iso


class Mastodon(Site):
    name = "mastodon"

    @property
    def settings(self):
        return {"mastodon_url": self.url}

    def id(self, post):
        return f"https://home.test/users/writer/statuses/9{post.number}"

    def address(self, post):
        return f"{self.url}/@writer/{post.number}"

    def answer(self, request):
        query, logged_in = request.query, request.headers.get("Authorization") == f"Bearer {KEY}"
        match request.path[2:]:
            case ["trends", "statuses"]:
                return list(map(self._status, self.listing(query.get("offset"))[0]))
            case ["timelines", "tag", tag]:
                return self._older(tag, query)
            case ["search"]:
                return {"accounts": [], "hashtags": [], "statuses": self._older(query["q"], query) * logged_in}
            case ["accounts", number]:
                return {"id": number} | ({"suspended": True} if self.posts[int(number)].removed else {})
            case ["statuses", number, *context] if (post := self.posts.get(int(number))) and not _is_gone(post):
                if not context:
                    return self._status(post)
                below = list(_below(post, 4_096 if logged_in else 20))[: 4_096 if logged_in else 60]
                parts = {"ancestors": _above(post)[-40:], "descendants": [each for each in below if not each.hidden]}
                return {name: list(map(self._status, posts)) for name, posts in parts.items()}
        return Reply({"error": "Record not found"}, 404)

    def _older(self, words, query):
        found = sorted(
            (p for p in self.posts.values() if words in p.text and not p.deleted), key=lambda p: -(p.arrived or p.time)
        )
        passed = [str(post.number) for post in found]
        start = passed.index(query["max_id"]) + 1 if query.get("max_id") in passed else 0
        return list(map(self._status, found[start : start + 3]))

    def _status(self, post):
        return {
            "id": str(post.number),
            "uri": self.id(post),
            "in_reply_to_id": post.parent and str(post.parent.number),
            "content": f"<p>{html.escape(post.text)}</p>",
            "spoiler_text": "",
            "visibility": "public",
            "created_at": iso(post.time),
            "edited_at": iso(post.edited),
            "replies_count": post.count,
            "favourites_count": post.score,
            "account": {"id": str(post.number), "acct": "writer@home.test", "indexable": not post.private},
        }


def _is_gone(post):
    return post.deleted or post.removed


def _below(post, depth):
    for reply in post.replies if depth else ():
        if not _is_gone(reply):
            yield reply
            yield from _below(reply, depth - 1)


def _above(post):
    return [*_above(post.parent), post.parent] if post.parent and not post.parent.deleted else []
