"""What columns are usually called, and the exports that need more than that. All of it is data.

Names match whatever their case, spaces and punctuation. Where a file has several for one field, the first wins.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final

USUAL_NAMES: Final = {
    "id": "comment_id cid rpid reply_id tweet_id message_id review_id utterance_id 评论id 评论编号 id id_str _id 编号",
    "text": """
        text comment_text comment_content comment_body body content comment text_original full_text message
        review_text review text_display 评论内容 评论正文 评论文本 内容 评论 正文 文本 回复内容 留言内容 留言
        content.message body_text message_text review_body reply_text tweet post_text comments
    """,
    "platform": "platform 平台",
    "thread_id": """
        thread_id link_id post_id submission_id conversation_id story_id video_id note_id content_id article_id
        song_id music_id bvid oid aweme_id thread 帖子id 视频id bv号 微博id 回答id 文章id 歌曲id 笔记id 主题id
    """,
    "parent_id": """
        parent_id parent_comment_id in_reply_to_id in_reply_to_status_id in_reply_to reply_to_id reply_to
        reply_to_comment_id parent_rpid 父评论id 上级评论id 父级评论id 父id parent
    """,
    "title": "title thread_title post_title submission_title video_title story_title 标题 视频标题 帖子标题 歌曲名",
    "url": "comment_url permalink url link meta.permalink 评论链接 链接",
    "community": "community subreddit thread_subreddit meta.subreddit forum 社区 版块 超话",
    # An account's id outlasts a change of name.
    "author": """
        comment_author author author_id user_id user.id author.id user.user_id author_channel_id speaker
        用户id 用户uid 发送者uid
        author_name author_display_name author.name username user user.name screen_name nickname user_nickname
        user.nickname commenter by 用户名 用户昵称 发送者昵称 昵称 评论者 评论人 作者 用户
    """,
    "score": """
        comment_score comment_like_count score meta.score like_count liked_count likes votes upvotes voteup_count
        points like 点赞数 点赞量 点赞 赞同数 获赞数
    """,
    # Unix times come before written ones, which seldom name their zone.
    "created_at": """
        comment_created_utc comment_created_at comment_published_at
        created_at created_utc timestamp 发送时间戳 时间戳 create_time ctime publish_time published_at created
        created_time creation_date created_date date_created posted_at posted published comment_time comment_date
        datetime date time 评论时间 发送时间 发布时间 创建时间 回复时间 评论日期 时间 日期
    """,
    "edited_at": "edited_at updated_at edited 编辑时间 修改时间",
    "observed_at": """
        observed_at retrieved_on retrieved_utc meta.retrieved_on scraped_at fetched_at last_modify_ts 抓取时间 采集时间
    """,
    "deleted": "deleted is_deleted",
    "removed": "",
    "tag": "",
    "format": "",
    "extra": "",
}
# In a table of posts that has none of the names above for its text.
POST_TEXTS: Final = "selftext content_text desc description 简介 描述"
# A table with one of these holds comments, whatever it repeats of their posts.
COMMENT_MARKS: Final = """
    comment_id comment comment_text comment_content comment_body body text_original text_display
    评论id 评论内容 评论正文
"""


@dataclass(frozen=True, slots=True)
class Preset:
    """An export, which is known by having all the columns in `marks`."""

    name: str
    marks: str
    platform: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """Names to try before the usual ones. An empty one says that the export has no such column."""
    markup: str = "plain"
    posts: bool = False
    """Each row is a post, and its id is its thread's."""
    escaped: bool = False
    """Its plain text has entities such as `&#39;`."""
    titles_apart: bool = False
    """The titles are in a second file."""
    sound_ids: bool = False
    """The ids are the platform's own, so rows that share one are meant as copies."""
    path_mark: str | None = None
    """An id is its parent's, then this mark, then a part of its own."""


_REDDIT: Final = {"id": "comment_id id", "text": "body", "url": "permalink", "edited_at": "edited"}
_YOUTUBE_API: Final = {
    field: f"snippet.top_level_comment.snippet.{name} snippet.{name}"
    for field, name in [
        *(("text", "text_display"), ("thread_id", "video_id"), ("parent_id", "parent_id"), ("score", "like_count")),
        *(("author", "author_display_name"), ("created_at", "published_at"), ("edited_at", "updated_at")),
    ]
}
_YOUTUBE_POSTS: Final = {"id": "video_id", "text": "description"}
_BILIBILI: Final[dict[str, Any]] = {"platform": "bilibili", "escaped": True, "titles_apart": True}

PRESETS: Final = (
    Preset("Reddit posts", "selftext title", "reddit", {"id": "id post_id", "text": "selftext"}, "markdown", True),
    Preset("Reddit comments", "body link_id", "reddit", _REDDIT, "markdown", titles_apart=True, sound_ids=True),
    Preset("Reddit comments", "body subreddit", "reddit", _REDDIT, "markdown", titles_apart=True),
    Preset("Reddit comments", "body created_utc parent_id", "reddit", _REDDIT, "markdown", titles_apart=True),
    Preset(
        "Reddit comments beside their posts",
        "selftext title comment_id",
        "reddit",
        {"thread_id": "link_id post_id submission_id id"},
        "markdown",
    ),
    Preset("ConvoKit, Reddit", "meta.subreddit text", "reddit", {"thread_id": "conversation_id root"}, "markdown"),
    Preset("ConvoKit", "root reply_to text", columns={"thread_id": "root"}),
    Preset(
        "RedditExtractoR comments",
        "url comment_id comment golds",
        "reddit",
        {"thread_id": "url"},
        "markdown",
        titles_apart=True,
        path_mark="_",
    ),
    Preset("RedditExtractoR threads", "url title text subreddit comments", "reddit", {"id": "url"}, "markdown", True),
    Preset(
        "youtube-comment-downloader",
        "cid text votes",
        "youtube",
        {"created_at": "time_parsed"},
        titles_apart=True,
        sound_ids=True,
        path_mark=".",
    ),
    Preset("YouTube API", "snippet.text_display", "youtube", _YOUTUBE_API, "html", titles_apart=True),
    Preset("YouTube API", "snippet.top_level_comment.id", "youtube", _YOUTUBE_API, "html", titles_apart=True),
    Preset("YouTube comments", "text_original", "youtube", titles_apart=True),
    Preset("YouTube comments", "text_display", "youtube", {"text": "text_display"}, "html", titles_apart=True),
    Preset("YouTube videos", "video_id title channel_title", "youtube", _YOUTUBE_POSTS, posts=True),
    Preset("MediaCrawler, Bilibili", "comment_id video_id content create_time", **_BILIBILI),
    Preset(
        "MediaCrawler, Bilibili videos",
        "video_id title desc create_time",
        "bilibili",
        {"id": "video_id", "url": "video_url"},
        posts=True,
    ),
    # Its create_time is eight hours late.
    Preset(
        "MediaCrawler, Weibo",
        "comment_id note_id content create_date_time",
        "weibo",
        {"created_at": "create_date_time"},
        titles_apart=True,
    ),
    Preset(
        "MediaCrawler, Weibo posts",
        "note_id content create_date_time",
        "weibo",
        {"id": "note_id", "title": "content", "created_at": "create_date_time", "url": "note_url"},
        posts=True,
    ),
    Preset("MediaCrawler, Zhihu", "comment_id content_id content publish_time", "zhihu", titles_apart=True),
    Preset(
        "MediaCrawler, Zhihu posts",
        "content_id content_text title",
        "zhihu",
        {"id": "content_id", "url": "content_url"},
        posts=True,
    ),
    # Comment_ID is the writer's id.
    Preset(
        "Bilibili crawler",
        "comment_id comment_name comment_content comment_time",
        columns={"id": "", "author": "comment_id"},
        **_BILIBILI,
    ),
    Preset("Bilibili, Chinese headers", "评论id 根评论id 发送者uid", **_BILIBILI),
    Preset("Bilibili API", "rpid oid content.message", columns={"author": "mid"}, **_BILIBILI),
    Preset("NetEase Music", "comment_id content liked_count time", "netease", titles_apart=True),
    Preset("NetEase Music", "歌曲id 评论内容", "netease", titles_apart=True),
)
