"""What the database should hold after some changes, worked out from the manual's rules and from no stored row.

Each text, title, author and label has a marker of its own, such as `zqtext7q`, by which it is found wherever it lies.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from fnmatch import fnmatch

from threadtone import Analysis, Comment, Passage, Stance
from threadtone.core.flags import is_raised
from threadtone.storage.counts.stances import voice_of

from fake import answer

MARKER = re.compile(r"zq[a-z]+\d+q")
SIGNS = {"positive": 1, "neutral": 0, "negative": -1}
WORDS = {sign: word for word, sign in SIGNS.items()}
COUNTS = (
    "comments, positive, negative, authors, positive_authors, negative_authors, opinions, worded_positive, "
    "worded_negative, subtext, sarcastic, net"
)
VIEWS = {
    "comment_facts": "platform, comment_id, thread, title, text, subtext, made_by",
    "opinion_facts": "platform, comment_id, expression, meant, about, compared_to, subject",
    "failed_comments": "comment_id",
    "names": "name, mentions",
    "subject_spellings": "subject, spelling, mentions",
    "subject_comments": "subject, platform, comment_id, stance, opinions",
    "subject_opinions": "subject, platform, comment_id, direct, meant, about, rival",
    "comparisons": "subject, rival, rival_family, meant",
    "subject_totals": f"subject, parent, declared, {COUNTS}",
    "subject_platforms": f"subject, platform, {COUNTS}",
    "subject_days": f"subject, CAST(day AS TEXT), {COUNTS}",
    "subject_hours": f"subject, SUBSTR(CAST(hour AS TEXT), 1, 13), {COUNTS}",
    "subject_themes": "subject, meant, theme, comments, authors",
    "thread_totals": f"platform, thread_id, title, {COUNTS}",
    "attribution": "opinions, declared, undeclared, unattributed",
}
"""The columns that `Oracle.views` gives."""
FAMILY_TABLES = ("name_uses", "tally_names", "tally_name_threads", "families", "name_terms", "name_witnesses")


def markers(*texts):
    return MARKER.findall(str(texts))


def reading(passage):
    """The fake model's answer, in which `it` borrows the name in the parent, or else that in the title.

    A text that ends in `so` is against something unnamed.
    """
    analysis, name = answer(passage), next(iter(markers(passage.parent, passage.title)), None)
    return replace(
        analysis,
        opinions=tuple(replace(o, about=name) if o.about == "it" else o for o in analysis.opinions),
        names=tuple(o.about for o in analysis.opinions if o.about != "it"),
        stances=(Stance("", 0.0, 0.9, 0.0),) if passage.text.endswith("so") else (),
    )


def spellings_in(analysis):
    """One for each name: the first in the alphabet, and if it can be, from the comment's own text."""
    judged = {name for each in analysis.opinions for name in (each.about, each.compared_to) if name}
    return {name.lower(): name for name in reversed([*sorted(analysis.names), *sorted(judged)])}.values()


def commonest(counts):
    return {name.lower(): name for name in sorted(counts, key=lambda name: (-counts[name], name), reverse=True)}


def is_sane(time):
    return time is not None and 2000 < time.year < 2090


@dataclass
class Label:
    person: str
    passage: Passage
    analysis: Analysis


@dataclass
class Row:
    copy: Comment
    """The copy whose text counts."""
    state: str = "shown"
    texts: list[str] = field(default_factory=list)
    """Those that an edit may return to."""
    owned: set[str] = field(default_factory=set)
    """The markers of every text and title that it has had."""
    labels: list[Label] = field(default_factory=list)

    @property
    def label(self):
        return next((each for each in reversed(self.labels) if each.passage.text == self.copy.text), None)


@dataclass
class Oracle:
    rows: dict[tuple[str, str], Row] = field(default_factory=dict)
    strays: list[Comment] = field(default_factory=list)
    """What lies in the table `unreadable`."""
    erased: set[str] = field(default_factory=set)
    subjects: dict = field(default_factory=dict)
    defaults: dict = field(default_factory=dict)

    def keys(self, *states):
        return [key for key, row in self.rows.items() if row.state in states]

    def state(self, key):
        return self.rows[key].state if key in self.rows else None

    def thread(self, key):
        copy = self.rows[key].copy if key in self.rows else Comment(id=key[1])
        return (
            self.thread((key[0], copy.parent_id))
            if copy.parent_id and not copy.thread_id
            else (key[0], copy.thread_id or copy.id)
        )

    def shown(self, key, name):
        return getattr(self.rows[key].copy, name) if self.state(key) == "shown" else None

    def title(self, key):
        return self.shown(key, "title") or self.shown(self.thread(key), "title")

    def passage(self, key):
        parent = (key[0], self.rows[key].copy.parent_id)
        return Passage(
            self.shown(key, "text"), self.shown(parent, "text"), self.title(key) or self.shown(parent, "title")
        )

    def store(self, copy):
        """`copy` is the first of its comment, or later than all before it."""
        row = self.rows.setdefault((copy.platform, copy.id), Row(copy))
        row.copy, row.state = copy, "erased" if row.state == "erased" else "shown"
        row.texts.append(copy.text)
        row.owned |= {*markers(copy.text, None if copy.parent_id else copy.title)}
        self._purge()

    def keep_stray(self, stray):
        self.strays.append(stray)
        self._purge()

    def delete(self, deletion):
        """Among comments that came with one id, a deletion is that of the author whom it names, or else the first's."""
        key = (deletion.platform, deletion.id)
        row = self.rows.setdefault(key, Row(deletion))
        author = deletion.author or (row.state != "erased" and row.copy.author)
        apart = [each for each in self.rows if each[0] == key[0] and each[1].startswith(f"{key[1]}~")]
        self.erase([key, *(each for each in apart if author and self.rows[each].copy.author == author)])

    def erase(self, keys):
        for key in keys:
            self.rows[key].state, self.rows[key].labels = "erased", []
        self._purge()

    def forget(self, selection):
        def fits(copy, thread):
            if selection.before:
                is_old = is_sane(copy.created_at) and copy.created_at < selection.before
                return is_old or selection.before > datetime.now(UTC)
            named = copy.author == selection.author if selection.author else thread == selection.thread
            return named and copy.platform == selection.platform

        spared = set()
        for key, row in self.rows.items():
            if row.labels and selection.before and not selection.labelled_too:
                spared |= {key, (key[0], row.copy.parent_id), self.thread(key)}
        keys = [key for key in self.keys("shown", "removed") if fits(self.rows[key].copy, self.thread(key)[1])]
        for stray in [each for each in self.strays if fits(each, each.thread_id)]:
            self.strays.remove(stray)
            # A text that a rival displaced may have been labelled, and age spares labels.
            if selection.author or not any({*markers(stray.text)} & row.owned for row in self.rows.values()):
                self.erased |= {*markers(stray.text)}
        self.erase({*keys} - spared)

    def _purge(self):
        for stray in [each for each in self.strays if self.state((each.platform, each.id)) == "erased"]:
            self.strays.remove(stray)
            self.erased |= {*markers(stray.text)}
        self.erased = self.erased.union(*(self.rows[key].owned for key in self.keys("erased")))

        def left(text):
            return None if self.erased.intersection(markers(text)) else text

        for row in self.rows.values():
            row.copy = replace(row.copy, title=left(row.copy.title))
            row.labels = [label for label in row.labels if left(label.passage.text)]
            for label in row.labels:
                label.passage = Passage(label.passage.text, left(label.passage.parent), left(label.passage.title))
                opinions = tuple(replace(each, about=left(each.about)) for each in label.analysis.opinions)
                label.analysis = replace(label.analysis, opinions=opinions)

    def kept(self):
        return [*(self.rows[key].copy for key in self.keys("shown", "removed")), *self.strays]

    def subject_of(self, name):
        key = name.lower()
        takers = (each for each, s in self.subjects.items() if any(fnmatch(key, pattern) for pattern in s.patterns))
        return key if key in self.subjects else next(takers, key)

    def lineage(self, key):
        parent = key in self.subjects and self.subjects[key].parent
        return [key, *(self.lineage(parent.lower()) if parent else [])] if key else []

    def guess(self, key, results):
        """The name that a comment's unnamed stance is filed by: that of its thread's most named subject, unless it
        has that name itself. Lots decide a tie and the spelling.
        """
        named = defaultdict(dict)
        for other in sorted(results, key=lambda each: voice_of(each[1], "")):
            for name in results[other].names if self.thread(other) == self.thread(key) else ():
                named[self.subject_of(name)].setdefault(other, name)
        leaders = sorted(named.values(), key=len, reverse=True)[:1]
        return next((next(iter(names.values())) for names in leaders if key not in names), None)

    def places(self, key, subject):
        """The cells in which a comment's stance on a subject counts."""
        declared, time = self.subjects.get(subject), self.rows[key].copy.created_at
        yield "subject_totals", declared and declared.parent, bool(declared)
        yield from [("subject_platforms", key[0]), ("subject_comments", *key)]
        if is_sane(time):
            yield from [("subject_days", f"{time:%F}"), ("subject_hours", f"{time:%F %H}")]

    def views(self):
        """The rows of each view, once nothing awaits analysis."""
        labels = {key: self.rows[key].label for key in self.keys("shown")}
        results = {key: label.analysis if label else reading(self.passage(key)) for key, label in labels.items()}
        opinions = [(key, opinion) for key, analysis in results.items() for opinion in analysis.opinions]
        spelt = Counter(name for _, each in opinions for name in (each.about, each.compared_to) if name)
        against = {}
        for key in (key for key, analysis in results.items() if analysis.stances):
            default = self.defaults.get(self.thread(key))
            name = None if default else self.guess(key, results)
            abouts = [self.subject_of(each.about) if each.about else default for each in results[key].opinions]
            judged = {subject for about in abouts for subject in self.lineage(about)}
            lineage = self.lineage(self.subject_of(name) if name else default)
            against[key] = [subject for subject in lineage if subject not in judged]
            if name and lineage[0] not in judged:
                spelt[name] += 1
        used = Counter(name for analysis in results.values() for name in spellings_in(analysis))
        names = commonest(used) | {key: subject.name for key, subject in self.subjects.items()}

        views = {view: [] for view in VIEWS}
        cells = defaultdict(lambda: defaultdict(list))
        attributed = Counter()
        for key, analysis in results.items():
            made_by, thread = labels[key].person if labels[key] else "fake-1", self.thread(key)
            views["comment_facts"] += [
                (*key, thread[1], self.title(key), self.shown(key, "text"), analysis.subtext, made_by)
            ]
            cells["thread_totals", *thread, self.shown(thread, "title")][key] += analysis.opinions
        for key, each in opinions:
            direct = self.subject_of(each.about) if each.about else self.defaults.get(self.thread(key))
            others = self.lineage(each.compared_to and self.subject_of(each.compared_to))
            attributed[direct and direct in self.subjects] += 1
            said = (each.expression.text, each.meant, each.about, each.compared_to)
            views["opinion_facts"] += [(*key, *said, names.get(direct))]
            for subject in self.lineage(direct):
                are_kin = others and (subject in others or others[0] in self.lineage(direct))
                rivals = [] if are_kin else [names[one] for one in others]
                name, rival = names[subject], rivals[0] if rivals else None
                views["subject_opinions"] += [(name, *key, subject == direct, each.meant, each.about, rival)]
                views["comparisons"] += [(name, rival, rivals[-1], each.meant)] if rivals else []
                places = list(self.places(key, subject))
                if topic := each.topic or reading(self.passage(key)).opinions[0].topic:
                    places += [("subject_themes", each.meant, topic)]
                for view, *place in places:
                    cells[view, name, *place][key].append(each)
        sided = defaultdict(set)
        for key, subjects in against.items():
            for subject in subjects:
                for each in (each for each in results[key].opinions if each.meant == "negative"):
                    views["subject_opinions"] += [(names[subject], *key, False, each.meant, each.about, None)]
                    cells["subject_themes", names[subject], each.meant, each.topic][key].append(each)
                for view, *place in self.places(key, subject):
                    cells[view, names[subject], *place].setdefault(key, [])
                    sided[view, names[subject], *place].add(key)
        for (view, *place), judged in cells.items():
            counts = self._counts(judged, results, sided[view, *place])
            if view == "subject_comments":
                counts = (WORDS[counts[1] - counts[2]], counts[6])
            views[view] += [(*place, *((counts[0], counts[3]) if view == "subject_themes" else counts))]
        views["names"] = [
            (name, sum(spelt[s] for s in spelt if s.lower() == key)) for key, name in commonest(spelt).items()
        ]
        views["subject_spellings"] = [(names[self.subject_of(name)], name, count) for name, count in spelt.items()]
        views["attribution"] = [(len(opinions), attributed[True], attributed[False], attributed[None])]
        return views

    def _counts(self, judged, results, against):
        """`COUNTS`, given each comment's opinions, and the comments that the model finds `against` the subject."""

        def leaning(numbers):
            numbers = list(numbers)
            return sum(number > 0 for number in numbers), sum(number < 0 for number in numbers)

        meant = {key: sum(SIGNS[each.meant] for each in opinions) for key, opinions in judged.items()}
        meant |= dict.fromkeys(against, -1)
        authors = Counter()
        for key, lean in meant.items():
            authors[key[0], self.rows[key].copy.author or key] += (lean > 0) - (lean < 0)
        positive, negative = leaning(meant.values())
        return (
            *(len(judged), positive, negative, len(authors), *leaning(authors.values())),
            sum(map(len, judged.values())),
            *leaning(sum(SIGNS[each.polarity] for each in some) if some else -1 for some in judged.values()),
            *(sum(is_raised(f, getattr(results[key], f)) for key in judged) for f in ("subtext", "sarcasm")),
            (positive - negative) / len(judged),
        )
