"""MTurk's requester API and worker site, from its API reference. It shares no code with ours."""

import re
import time
from decimal import Decimal
from html import escape
from urllib.parse import parse_qsl, urlencode, urlsplit
from xml.etree import ElementTree

from tests.fakes.server import FakePlatform, Payment, Reply, page, redirect

KEY_ID, SECRET = "AKIADUMMY0000000KEY1", "dummy/secret+of-the-fake"
_SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
_DAY = 86_400


def _require(condition, message, code="ParameterValidationError"):
    if not condition:
        error = {"Message": message, "TurkErrorCode": f"AWS.MechanicalTurk.{code}"}
        raise Reply(400, {"__type": "RequestError"} | error)


def _cents(amount):
    _require(re.fullmatch(r"[0-9]+\.?[0-9]{0,2}", amount), "The amount is invalid.")
    return int(Decimal(amount) * 100)


def _fee(cents, places=1):
    return max(1, round(cents * (0.4 if places >= 10 else 0.2)))


def _paged(name, items, request):
    size, start = request.get("MaxResults", 10), int(request.get("NextToken", 0))
    _require(1 <= size <= 100, "MaxResults must be from 1 to 100.")
    some = items[start : start + size]
    # As on MTurk, only an empty page has no token.
    more = {"NextToken": str(start + size)} if some else {}
    return {name: some, "NumResults": len(some)} | more


class FakeMTurk(FakePlatform):
    """`balance` is the account's money, and `available` what is not held for open places."""

    def reset(self):
        super().reset()
        self.hit_types, self.hits, self.assignments, self.qualifications = {}, {}, {}, {}
        self.bonuses, self.holders, self._tokens = [], set(), {}

    @property
    def environment(self):
        return {
            "GROUPCAP_MTURK_ENDPOINT": self.url,
            "GROUPCAP_MTURK_WORKER_SITE": self.url,
            "GROUPCAP_MTURK_LIVE": "0",
            "GROUPCAP_MTURK_ACCESS_KEY_ID": KEY_ID,
            "GROUPCAP_MTURK_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    @property
    def available(self):
        held = 0
        for hit in self.hits.values():
            states = [one["AssignmentStatus"] for one in self._of(hit)]
            free = hit["MaxAssignments"] - len(states) + states.count("Abandoned")
            unpaid = states.count("Accepted") + states.count("Submitted")
            held += self._price(hit) * (unpaid + free * (hit["Expiration"] > time.time()))
        return self.balance - held

    def forget_tokens(self):
        """As after 24 hours."""
        self._tokens.clear()

    # The worker's side

    def worker_url(self, hit_id, worker):
        """The preview, with Accept and then Return buttons around a cross-site frame."""
        return f"{self.site_for(self.hits[hit_id]['url'])}/tasks/{hit_id}?worker={worker}"

    def accept(self, hit_id, worker):
        """The query that MTurk adds to the task's address."""
        hit = self.hits[hit_id]
        taken = [one for one in self._of(hit) if one["AssignmentStatus"] != "Abandoned"]
        _require(hit["Expiration"] > time.time(), "This HIT has expired.")
        _require(len(taken) < hit["MaxAssignments"], "This HIT has no places left.")
        _require(all(one["WorkerId"] != worker for one in taken), "You have taken this HIT.")
        for rule in hit["QualificationRequirements"]:
            if rule["Comparator"] in ("Exists", "DoesNotExist"):
                holds = (rule["QualificationTypeId"], worker) in self.holders
                _require(holds == (rule["Comparator"] == "Exists"), "You do not qualify.")
        abandoned = [one["AssignmentId"] for one in self._of(hit) if one not in taken]
        id_ = abandoned[0] if abandoned else self._id()
        self.assignments[id_] = {
            "AssignmentId": id_,
            "WorkerId": worker,
            "HITId": hit_id,
            "AssignmentStatus": "Accepted",
            "AcceptTime": time.time(),
        }
        return self._query(self.assignments[id_])

    def abandon(self, assignment_id):
        """The next worker to accept gets the same id."""
        assert self.assignments[assignment_id]["AssignmentStatus"] == "Accepted"
        self.assignments[assignment_id]["AssignmentStatus"] = "Abandoned"

    def submit(self, fields, seconds=None):
        """What /mturk/externalSubmit does with a form."""
        answers = dict(fields)
        assignment = self.assignments.get(answers.pop("assignmentId", None), {})
        _require(assignment.get("AssignmentStatus") == "Accepted", "No such open assignment.")
        _require(answers, "The form needs a field besides assignmentId.")
        items = "".join(
            f"<Answer><QuestionIdentifier>{escape(name)}</QuestionIdentifier>"
            f"<FreeText>{escape(value)}</FreeText></Answer>"
            for name, value in answers.items()
        )
        assignment.update(
            AssignmentStatus="Submitted",
            SubmitTime=time.time() if seconds is None else assignment["AcceptTime"] + seconds,
            Answer='<?xml version="1.0" encoding="ASCII"?><QuestionFormAnswers xmlns="'
            f'{_SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd">{items}</QuestionFormAnswers>',
        )

    def _query(self, assignment):
        return {
            "assignmentId": assignment["AssignmentId"],
            "hitId": assignment["HITId"],
            "workerId": assignment["WorkerId"],
            "turkSubmitTo": self.url,
        }

    def _worker_side(self, request):
        try:
            if (request.method, request.path) == ("POST", "/mturk/externalSubmit"):
                self.submit(request.query | dict(parse_qsl(request.body.decode())))
                return page("<h1>HIT submitted</h1>")
            hit = self.hits.get(request.path.removeprefix("/tasks/"))
            return self._task_page(hit, request) if hit else page("Not found", 404)
        except Reply as refusal:
            return page(f"<h1>{escape(refusal.content['Message'])}</h1>", 400)

    def _task_page(self, hit, request):
        worker = request.query["worker"]
        held = [
            one
            for one in self._of(hit)
            if (one["WorkerId"], one["AssignmentStatus"]) == (worker, "Accepted")
        ]
        if request.method == "POST":
            self.abandon(held[0]["AssignmentId"]) if held else self.accept(hit["HITId"], worker)
            return redirect(self.worker_url(hit["HITId"], worker))
        preview = {"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE", "hitId": hit["HITId"]}
        query = urlencode(self._query(held[0]) if held else preview)
        source = escape(f"{hit['url']}{'&' if '?' in hit['url'] else '?'}{query}")
        return page(
            f"<h1>{escape(hit['Title'])}</h1><p>{escape(hit['Description'])}</p>"
            f"<form method=post><button>{'Return' if held else 'Accept'}</button></form>"
            f'<iframe title="Task" src="{source}" style="width:100%;height:80vh"></iframe>'
        )

    # The requester's side

    def _operation(self, request):
        return request.headers.get("X-Amz-Target", "").partition(".")[2] or None

    def _failure(self, status):
        if status == 429:
            # MTurk throttles with a 400.
            return Reply(400, {"__type": "ThrottlingException", "message": "Rate exceeded"})
        return Reply(500, {"__type": "ServiceFault", "Message": "Try again."})

    def _api(self, operation, body, request):
        signature = request.headers.get("Authorization", "")
        if f"Credential={KEY_ID}/" not in signature:
            return Reply(400, {"__type": "UnrecognizedClientException", "message": signature})
        token = (operation, body.get("UniqueRequestToken"))
        if token in self._tokens:
            hit = self._tokens[token].get("HIT", {}).get("HITId")
            _require(not hit, f'The HIT with ID "{hit}" already exists.', "HitAlreadyExists")
            _require(False, f"The token '{token[1]}' has already been used.", "DuplicateRequest")
        _require(len(token[1] or "") <= 64, "The token is too long.")
        result = getattr(self, f"_{operation}")(body) or {}
        if token[1]:
            self._tokens[token] = result
        return Reply(200, result)

    def _id(self):
        return f"3FAKE{self._next_id():025}"

    def _of(self, hit):
        return [one for one in self.assignments.values() if one["HITId"] == hit["HITId"]]

    def _price(self, hit):
        return _cents(hit["Reward"]) + _fee(_cents(hit["Reward"]), hit["MaxAssignments"])

    def _afford(self, cents):
        _require(cents <= self.available, "You have insufficient funds.", "InsufficientFunds")

    def _pay(self, assignment, kind, cents, fee):
        self.balance -= cents + fee
        who = assignment["WorkerId"], assignment["AssignmentId"]
        self.payments.append(Payment(*who, kind, cents, fee))

    def _hit(self, request):
        _require(request["HITId"] in self.hits, "The HIT does not exist.", "HITDoesNotExist")
        return self.hits[request["HITId"]]

    def _assignment(self, request):
        found = self.assignments.get(request["AssignmentId"], {})
        _require("Answer" in found, "The assignment does not exist.", "AssignmentDoesNotExist")
        return found

    def _shown(self, hit):
        is_open = hit["Expiration"] > time.time()
        is_open &= sum("Answer" in one for one in self._of(hit)) < hit["MaxAssignments"]
        return hit | {"HITStatus": "Assignable" if is_open else "Reviewable"}

    def _GetAccountBalance(self, request):
        return {"AvailableBalance": f"{self.available / 100:.2f}"}

    def _CreateHITType(self, request):
        for name, most in (("Title", 128), ("Description", 2000), ("Keywords", 1000)):
            _require(len(request.get(name, "")) <= most, f"{name} is too long.")
        _require(30 <= request["AssignmentDurationInSeconds"] <= 365 * _DAY, "Invalid duration.")
        _require(request.get("AutoApprovalDelayInSeconds", 0) <= 30 * _DAY, "Invalid delay.")
        rules = request.setdefault("QualificationRequirements", [])
        _require(len(rules) <= 10, "Too many requirements.")
        for kind in (rule["QualificationTypeId"] for rule in rules):
            _require(kind.startswith("0" * 18) or kind in self.qualifications, "No such type.")
        _cents(request["Reward"])
        id_ = next((id_ for id_, one in self.hit_types.items() if one == request), self._id())
        self.hit_types[id_] = request
        return {"HITTypeId": id_}

    def _CreateHITWithHITType(self, request):
        _require(request["HITTypeId"] in self.hit_types, "The HIT type does not exist.")
        _require(30 <= request["LifetimeInSeconds"] <= 365 * _DAY, "Invalid lifetime.")
        _require(len(request.get("RequesterAnnotation", "")) <= 255, "Annotation is too long.")
        question = request["Question"]
        _require(len(question.encode()) <= 65_535 and max(question) <= "\uffff", "Bad question.")
        schema = f"{{{_SCHEMAS}/2006-07-14/ExternalQuestion.xsd}}"
        url = ElementTree.fromstring(question).findtext(f"{schema}ExternalURL", "")
        local = urlsplit(url).hostname in ("localhost", "127.0.0.1")
        _require(url.startswith("https://") or local, "The ExternalURL must use HTTPS.")
        hit = {"MaxAssignments": 1} | self.hit_types[request["HITTypeId"]] | request
        self._afford(self._price(hit) * hit["MaxAssignments"])
        hit.update(HITId=self._id(), url=url, Expiration=time.time() + hit["LifetimeInSeconds"])
        self.hits[hit["HITId"]] = hit
        return {"HIT": self._shown(hit)}

    def _GetHIT(self, request):
        return {"HIT": self._shown(self._hit(request))}

    def _ListHITs(self, request):
        return _paged("HITs", [self._shown(hit) for hit in self.hits.values()], request)

    def _UpdateExpirationForHIT(self, request):
        self._hit(request)["Expiration"] = request["ExpireAt"]

    def _CreateAdditionalAssignmentsForHIT(self, request):
        hit, more = self._hit(request), request["NumberOfAdditionalAssignments"]
        crosses = hit["MaxAssignments"] < 10 <= hit["MaxAssignments"] + more
        _require(more > 0 and not crosses, "Invalid increase.", "InvalidMaximumAssignmentsIncrease")
        self._afford(self._price(hit) * more)
        hit["MaxAssignments"] += more

    def _ListAssignmentsForHIT(self, request):
        done = [one for one in self._of(self._hit(request)) if "Answer" in one]
        return _paged("Assignments", done, request)

    def _GetAssignment(self, request):
        return {"Assignment": self._assignment(request)}

    def _ApproveAssignment(self, request):
        assignment = self._assignment(request)
        recent = assignment["SubmitTime"] > time.time() - 30 * _DAY
        wanted = "Rejected" if request.get("OverrideRejection") and recent else "Submitted"
        _require(assignment["AssignmentStatus"] == wanted, f"The status must be {wanted}.")
        hit = self.hits[assignment["HITId"]]
        reward = _cents(hit["Reward"])
        self._pay(assignment, "reward", reward, self._price(hit) - reward)
        assignment["AssignmentStatus"] = "Approved"

    def _RejectAssignment(self, request):
        assignment = self._assignment(request)
        _require(0 < len(request["RequesterFeedback"]) <= 1024, "Feedback is required.")
        _require(assignment["AssignmentStatus"] == "Submitted", "The status must be Submitted.")
        assignment["AssignmentStatus"] = "Rejected"

    def _SendBonus(self, request):
        assignment, cents = self._assignment(request), _cents(request["BonusAmount"])
        worker = request["WorkerId"]
        _require(assignment["WorkerId"] == worker, f"Worker {worker} did not do this assignment.")
        _require(cents > 0 and request["Reason"], "A bonus needs an amount and a reason.")
        self._afford(cents + _fee(cents))
        self._pay(assignment, "bonus", cents, _fee(cents))
        self.bonuses.append(request)

    def _ListBonusPayments(self, request):
        id_ = self._assignment(request)["AssignmentId"]
        paid = [one for one in self.bonuses if one["AssignmentId"] == id_]
        return _paged("BonusPayments", paid, request)
