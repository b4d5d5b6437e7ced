from .site import KEY, Reply, Site

DEPTH, WIDTH = 10, 5


class Reddit(Site):
    name = "reddit"

    @property
    def settings(self):
        keys = {"reddit_client_id": "the-app", "reddit_client_secret": KEY}
        return {"reddit_url": self.url, "reddit_login_url": self.url, **keys}

    def id(self, post):
        return f"c{post.number}" if post.parent else f"t3_p{post.number}"

    def address(self, post):
        return f"https://old.reddit.com/r/kitchen/comments/p{post.root.number}/some_title/?utm_source=share"

    def answer(self, request):
        query = request.query
        if request.path == ["api", "v1", "access_token"]:
            return {"access_token": f"{KEY}token", "token_type": "bearer", "expires_in": 86_400, "scope": "*"}
        if request.headers["Authorization"] != f"bearer {KEY}token":
            return Reply({"error": 401}, 401)
        match request.path:
            case ["r", _, "hot" | "search"]:
                posts, after = self.listing(query.get("after"), query.get("q"))
                return _listing([self._thing(post) for post in posts], after)
            case ["comments", name, *deeper] if post := self._find(name):
                tops = [self._find(deeper[1])] if deeper else post.placed
                return [_listing([self._thing(post)]), _listing(self._level(post, tops, DEPTH))]
            case ["api", "morechildren"]:
                posts = list(map(self._find, query["children"].split(",")))
                things = [self._thing(post) for post in posts]
                things += [self._more(post, post.placed) for post in posts if post.placed]
                return {"json": {"errors": [], "data": {"things": things}}}
            case ["api", "info"]:
                return _listing([self._thing(post) for name in query["id"].split(",") if (post := self._find(name))])
        return Reply({"message": "Not Found", "error": 404}, 404)

    def _find(self, name):
        post = self.posts.get(int(name.rpartition("_")[2][1:]))
        return post if post and not post.hidden else None

    def _name(self, post):
        return f"t1_c{post.number}" if post.parent else self.id(post)

    def _level(self, parent, posts, depth):
        if posts and not depth:
            return [self._more(parent, [])]
        things = [self._thing(post, self._level(post, post.placed, depth - 1)) for post in posts[:WIDTH]]
        return things + ([self._more(parent, posts[WIDTH:])] if posts[WIDTH:] else [])

    def _more(self, parent, posts):
        data = {"parent_id": self._name(parent), "count": len(posts), "children": list(map(self.id, posts))}
        return {"kind": "more", "data": data}

    def _thing(self, post, replies=()):
        kind, _, id_ = self._name(post).partition("_")
        data = {"id": id_, "subreddit": "kitchen", "created_utc": float(post.time), "edited": post.edited or False}
        data |= {"author": "[deleted]" if post.deleted else "writer", "score": post.score}
        if post.parent:
            data |= {"parent_id": self._name(post.parent), "link_id": self.id(post.root)}
            data |= {
                "body": "[deleted]" if post.deleted else "[removed]" if post.removed else post.text,
                "replies": _listing(replies) if replies else "",
            }
        else:
            data |= {"title": post.text, "selftext": "[deleted]" * post.deleted, "num_comments": post.total}
        return {"kind": kind, "data": data}


def _listing(children, after=None):
    return {"kind": "Listing", "data": {"children": children, "after": after}}
