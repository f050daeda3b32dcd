"""Who may use each route. A route that is missing here fails the walk."""

from typing import NamedTuple

from django.urls import get_resolver, path

# From the least trusted to the most. An outsider has an account, but no role in the collection.
PEOPLE = ("stranger", "worker", "outsider", "viewer", "reviewer", "owner")


class Rule(NamedTuple):
    # The least of PEOPLE who may read and who may change; None where the route does neither.
    # None of them is the server's "operator".
    read: str | None
    write: str | None
    # The attribute of the site that the route's `pk` or secret comes from.
    thing: str | None


_TABLE = """
stranger  stranger  -            sign-in
stranger  stranger  sign_in      sign-in-link
stranger  stranger  invitation   member-invitation
stranger  -         -            media health ready
-         stranger  -            sign-out
stranger  stranger  -            invitation-link
stranger  -         -            work
-         stranger  -            work-turn work-answer work-consent work-hint
stranger  -         listing      enter address-check

outsider  outsider  -            collections v1:collections v1:tokens
outsider  -         -            account v1:account v1:lanes v1:root v1:schema v1:docs
-         outsider  -            account-password token-create v1:member-invitation-accept
-         outsider  own_token    token-revoke v1:token

viewer    -         -            collection videos groups jobs people campaigns review reports
viewer    -         -            review-history filter releases release-diff training
viewer    -         -            filter-flips v1:judges v1:flips v1:refit
owner     owner     -            study-clean v1:study-clean
-         owner     -            filter-fit
owner     owner     -            filter-frames
viewer    -         -            leaderboard-csv compare-choose compare
viewer    -         -            leaderboard-table v1:leaderboard-table
viewer    -         -            v1:people v1:videos v1:jobs v1:review v1:decisions v1:reports
viewer    -         -            v1:dropped v1:release-forecast v1:campaign-offer v1:run-models
viewer    -         -            v1:leaderboard v1:leaderboard-csv v1:compare v1:compare-groups
-         viewer    -            video-search v1:video-search
viewer    owner     -            audit v1:collection v1:feature-sets v1:groups v1:groupings
viewer    owner     -            v1:filter v1:audit v1:releases v1:campaigns v1:runs
viewer    owner     -            collection-card
-         owner     -            collection-upload collection-import collection-describe
-         owner     -            collection-encode group-create member-invite filter-score
-         owner     -            filter-apply audit-overlap audit-repair v1:repair release-withhold
-         owner     -            v1:uploads v1:overlap v1:run-upload
owner     owner     -            group-build campaign-new release-new run-new run-upload
owner     owner     -            v1:member-invitations
reviewer  reviewer  -            compare-blind v1:compare-blind
viewer    reviewer  -            review-bulk v1:review-bulk
viewer    -         -            imports
viewer    owner     -            v1:imports
owner     owner     record       import-undo v1:import-undo
owner     owner     premise      video-caption v1:video-caption
viewer    -         video        v1:video-captions

viewer    -         video        video v1:video
-         owner     feature_set  video-encode
viewer    -         group        group
viewer    reviewer  group        review-group
-         owner     group        group-change
viewer    owner     group        v1:group
viewer    -         caption      v1:caption
-         reviewer  caption      v1:caption-decide
-         reviewer  decision     review-undo v1:decision-undo
-         reviewer  report       report-resolve v1:report-resolve
viewer    -         job          job v1:job release-making
-         owner     job          job-cancel job-retry v1:job-cancel v1:job-retry
viewer    owner     member       v1:person
-         owner     member       member-role member-remove
-         owner     invitation   member-invitation-revoke v1:member-invitation
viewer    -         campaign     campaign campaign-preview campaign-preview-turn v1:campaign-answers
viewer    owner     campaign     v1:campaign
-         owner     campaign     campaign-state campaign-invitation v1:campaign-invitation
viewer    -         release      release release-check release-download release-file
viewer    -         release      v1:release v1:release-check v1:release-download v1:release-file
viewer    -         release      v1:release-diff v1:release-diff-groups
viewer    owner     release      release-report v1:release-report
viewer    -         release      release-report-download release-report-file
viewer    -         release      v1:release-report-download v1:release-report-file
owner     -         release      release-answers v1:release-answers
viewer    -         run          run run-download run-coco
viewer    -         run          v1:run-download v1:run-predictions v1:run-coco
viewer    owner     run          v1:run
-         owner     run          run-resume run-entailment run-delete
-         owner     run          v1:run-cancel v1:run-resume v1:run-entailment

-         owner     -            collection-preview
owner     owner     preview      import-preview
-         owner     import_job   job-preview
viewer    owner     -            splits v1:splits
owner     owner     -            delete
viewer    viewer    -            leave
-         owner     -            v1:deletions
-         viewer    -            v1:leave
operator  operator  -            storage v1:gc

viewer    -         -            verification votes v1:studies v1:votes
owner     owner     -            study-certify study-evaluate vote-import
owner     owner     release      v1:study-certify v1:study-evaluate
viewer    -         study        study v1:study-pairs
viewer    owner     study        v1:study
-         owner     study        study-publish study-delete v1:study-publish
viewer    owner     -            v1:vote-imports
-         owner     vote_import  vote-import-remove v1:vote-import

owner     owner     -            group-mine
-         owner     -            v1:mine
viewer    -         run          v1:run-frame-weights

owner     owner     -            missing-clips
owner     -         -            v1:missing-clips v1:missing-clips-csv
viewer    -         -            campaign-compare likeness flagged-answers known-answers
viewer    -         -            v1:likeness v1:workers v1:worker-answers v1:flagged-answers
viewer    -         -            v1:known-answers
viewer    owner     -            workers worker v1:worker v1:blocks
-         owner     -            worker-erase v1:worker-erase v1:known-answer v1:mturk-import
-         owner     -            v1:worker-send-back v1:worker-restore
owner     owner     group        known-answer
-         reviewer  answer       flagged-answer-seen v1:flagged-answer
viewer    -         campaign     campaign-results v1:campaign-report
viewer    owner     campaign     campaign-instructions v1:campaign-instructions
owner     owner     campaign     campaign-next

owner     -         -            pay pay-ledger pay-visit pay-sheet
owner     -         -            v1:pay-visits v1:payments v1:pay-ledger v1:pay-sheet
owner     owner     -            pay-terms mturk-import v1:pay-terms
-         owner     -            pay-act v1:pay-publish v1:pay-sync v1:pay-renew v1:pay-approve
-         owner     -            v1:pay-top-up v1:pay-reject v1:pay-bonus v1:pay-elsewhere
-         owner     -            v1:pay-settle v1:pay-sheets v1:pay-withdrawal

viewer    owner     -            clusters v1:cluster-trees
owner     owner     -            video-describe group-draft
-         owner     -            v1:video-describe v1:group-draft
-         viewer    -            video-name v1:video-name
viewer    -         tree         clusters-json clusters-csv v1:cluster-tree v1:cluster-tree-csv
viewer    -         cluster      cluster v1:cluster-members
viewer    reviewer  cluster      v1:cluster
-         reviewer  cluster      cluster-rename cluster-check v1:cluster-check
-         owner     cluster      cluster-groups v1:cluster-groups
"""

RULES = {
    name: Rule(*(None if word == "-" else word for word in words[:3]))
    for words in map(str.split, _TABLE.splitlines())
    for name in words[3:]
}


def every_route(patterns=None, namespace="", prefix=""):
    """Each route's name and its pattern, joined with the routes that include it."""
    for pattern in patterns or get_resolver().url_patterns:
        route = f"{prefix}{pattern.pattern}"
        if hasattr(pattern, "url_patterns"):
            inner = f"{pattern.namespace}:" if pattern.namespace else namespace
            yield from every_route(pattern.url_patterns, inner, route)
        else:
            yield f"{namespace}{pattern.name}", path(route, pattern.callback, name=pattern.name)
