"""What columns are usually called, and the presets of the exports that need more than that.

Names match whatever their case, spaces and punctuation. Where a file has several for one field, the first wins.
"""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from ...core.errors import ThreadtoneError
from ...core.settings.files import Preset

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
_SHIPPED: Final = {
    name: Preset(**keys) for name, keys in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}


def presets_with(own: Mapping[str, Preset]) -> dict[str, Preset]:
    """The user's presets and then the shipped ones, each with the keys of the one that it is `like`."""
    presets = {**own, **_SHIPPED} | dict(own)
    return {name: _whole(name, presets, ()) for name in presets}


def _whole(name: str, presets: Mapping[str, Preset], heirs: tuple[str, ...]) -> Preset:
    if name not in presets or name in heirs:
        raise ThreadtoneError(
            f"The preset {heirs[-1]} is like {name!r}, which is no other preset. --dry-run names the one for a file."
        )
    preset = presets[name]
    if not preset.like:
        return preset
    base = _whole(preset.like, presets, (*heirs, name))
    stated = {key: getattr(preset, key) for key in {*preset.model_fields_set, "when", "early"}}
    joined = {"columns": base.columns | preset.columns, "patterns": base.patterns | preset.patterns}
    return base.model_copy(update=stated | joined)
