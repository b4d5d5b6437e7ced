"""The kinds of name that hint at each field. They are matched against a column's key, as in `authorchannelid`."""

import re
from typing import Final

_OWN: Final = (
    "(?:data|node|comment|review|message|msg|reply|answer|tweet|status|snippet|toplevel|attributes|meta|metadata|record"
    "|legacy|stats|statistics|publicmetrics|metrics|counts|dates|source|评论|回复){0,4}"
)
_WHO: Final = (
    "(?:author|user|owner|reviewer|commenter|commentor|sender|from|poster|creator|profile|member|account|writer|actor"
    "|customer|consumer|person|(?:created|posted|written)?by|autore?|auteur|usuario|benutzer|verfasser|автор|投稿者|작성자"
    "|用户|作者|评论者|评论人|发布者){1,2}"
    "(?:meta|info|details|data)?"
)
_THING: Final = (
    "(?:wrapper)?(?:comment|parent|source|original|root|snippet)?"
    "(?:post|video|article|story|thread|topic|issue|discussion|conversation|question|submission|media|note|aweme|episode"
    "|product|app|place|business|listing|hotel|restaurant|movie|game|book|course|company|chat|room|视频|帖子|文章|商品|笔记)"
)
_COUNT: Final = "(?:s|d)?(?:counts?|cnt|num|total|totalcount|summarytotalcount|sum|votes?|votecount|数|量)?"
_ID: Final = "(?:id|idstr|cid|uuid|key|pk)"


def _each(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern) for pattern in patterns]


def _votes(kinds: str) -> str:
    return f"{_OWN}(?:num|numberof|total|n|count)?(?:{kinds}){_COUNT}"


# A whole key that matches is that field, if the values suit it. An earlier pattern is the better one.
SURE: Final = {
    "id": _each(f"{_OWN}(?:recommendation|feedback|object)?(?:{_ID}|guid|uri|idcode)"),
    "thread_id": _each(
        f"{_THING}(?:id|idstr|uuid|key|pk|number|slug|shortcode)|(?:parent)?asin|threadts|replyrooturi|wrapper(?:channel)?id",
        f"{_THING}(?:web)?(?:url|link|permalink)|(?:wrapper)?(?:page|input)url|wrapper(?:url|link)",
        _THING,
    ),
    "parent_id": _each(
        f"{_OWN}(?:parent|(?:in)?repl(?:y|ies|ied|ying)to|inresponseto)(?:comment|message|msg|tweet|status|post|reply)?"
        f"(?:{_ID}|uri|postnumber)?|(?:message)?referencemessageid"
    ),
    "author": _each(
        f"{_OWN}(?:{_WHO}(?:{_ID}|uid|hash|did|mid|userid|steamid|channelid|channelidvalue)|uid|steamid|mid|did)",
        f"{_OWN}(?:{_WHO})?(?:username|login|handle|acct|screenname|uniqueid)",
        f"{_OWN}(?:{_WHO}(?:name|名|名称)?|(?:{_WHO})?(?:displayname|nickname|nick|uname|昵称))",
    ),
    "created_at": _each(
        f"{_OWN}(?:date|time)?(?:creat(?:e|ed|ion)|publish(?:ed)?|pub|posted|sent|submit(?:ted)?|written|added)?"
        "(?:at|on)?(?:date|time|datetime|timestamp|ts|时间|日期)?(?:iso|utc|gmt|unix|unixtime|epoch|ms|i|str)?"
    ),
    "score": _each(
        "(?:counts|stats)score",
        _votes("like|digg|favou?rite|thumbs?up|upvote|votesup|ups|点赞|赞"),
        _votes("vote|score|helpful|useful|reaction|totalreaction|kudo|heart|karma"),
    ),
    "title": _each(
        f"{_THING}(?:title|name|caption|subject|标题|名称)|wrapper(?:channel|fields)?(?:title|caption|name|subject|summary)",
        _THING,
    ),
}
# A key with one of these in it is only suggested.
MAYBE: Final = {
    "id": re.compile("^(?:comment|review|message).*id$"),
    "thread_id": re.compile("(?:id|url|link|slug|shortcode)$|thread|topic|channel"),
    "parent_id": re.compile("parent|repl.{0,4}to|replyid"),
    "author": re.compile("name$|nom$|author|user|who|email|by$|名"),
    "created_at": re.compile("updat|modif|edit|visit|stay|travel|experience|date|time"),
    "score": re.compile("like|vote|helpful|react|thumb|gefällt|gusta|jaime|赞|いいね|좋아요"),
    "title": re.compile("title|caption|标题"),
}
_OF_OTHERS: Final = "user|author|account|profile|owner|member|reviewer|creator"
_NO_NAME: Final = "count|num|total|avatar|image|img|photo|pic|icon|thumb|verified|type|level"
# A key with one of these in it is neither.
BARRED: Final = {
    "id": re.compile(f"{_OF_OTHERS}|parent|thread|uid$"),
    "thread_id": re.compile(f"{_OF_OTHERS}|{_NO_NAME}|lang|parent|repl|根|uid$|country|region|categ"),
    "parent_id": re.compile(
        f"{_OF_OTHERS}|{_NO_NAME}|name|text|content|body|root|thread|quot|retweet|next|prev|dup|asin|product"
    ),
    "author": re.compile(f"{_NO_NAME}|url|link|agent|repl|parent|app|product|place|file|city|channel|flair|location"),
    "created_at": re.compile(
        f"{_OF_OTHERS}|join|repl|respon|edit|updat|modif|scrap|fetch|crawl|collect|retriev|export|download|video|"
        "post(?!ed)|expir|birth|stay|visit|travel|experience|play|duration|releas|last|delet|抓取|采集|注册"
    ),
    "score": re.compile(f"{_OF_OTHERS}|dislike|down|video|post|funny|voted"),
    "title": re.compile(f"{_OF_OTHERS}|review|job"),
}
LIKE_A_TIME: Final = re.compile("time|date|creat|publish|posted|sent|ts$|at$|utc|epoch|hour|时间|日期")
CLOCK: Final = re.compile(r"\d\d?:\d\d(?::\d\d)?(?: ?[APap][Mm])?")
LIKE_A_TEXT: Final = re.compile("msg|message|text|body|comment|content|review|feedback|answer|opinion|评|内容")
NO_TEXT: Final = re.compile(
    "name$|title|bio$|location|address|agent|translat|response|replycontent|signature|date|time"
)
OF_A_REQUEST: Final = re.compile("wrapper(?:id|url|link)")
OF_REVIEWS: Final = re.compile("review|appversion|product")
DISPLAY_NAMES: Final = frozenset(
    {"nickname", "usernickname", "authorname", "authordisplayname", "昵称", "用户昵称", "发送者昵称"}
)
LIKE_AN_ID: Final = re.compile("(?:id|uri|key|ref|number|no|name|^ts)$")
OF_AN_ANSWER: Final = re.compile("(?:review|comment)?(?:reply|answer|回复)")
RATING: Final = re.compile("reviews?(?:total)?score")
# As a table spells out a list, in replies/0/text.
SPREAD_LIST: Final = re.compile(
    r"(?i).*(?:repl|comment|review)\w*[./\[]\d+\]?[./](?:text|body|content|comment|message)"
)
# The columns, and their values, that mark what is not its writer's comment.
NOTICES: Final = {
    re.compile("(?:message|msg|tweet|sub)?type|kind"): re.compile(
        "(?i)system(?:_?(?:message|event)\\w*)?|retweet|repost|(?:channel|group)_(?:join|leave|topic|purpose|name)|pingback"
    ),
    re.compile("(?:is)?system|isretweet|isrepost"): re.compile("(?i)true|1"),
}
WHOLE_HTML: Final = re.compile(r"\s*<(?:p|div)\b.*</\w+>\s*", re.DOTALL)
MARKUP_SIGNS: Final = {
    "html": re.compile(r"</(?:p|a|b|i|em|strong|div|span)>|<br ?/?>|<p>|&(?:amp|quot|gt|#39|#x27);"),
    "bbcode": re.compile(r"\[/(?:b|i|u|h1|url|quote|list)\]"),
}
