"""A PLC that does anything at any time, against the pure handshake."""

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from service.links.handshake import Acknowledged, ChangeRecipe, Handshake, Inspect
from service.links.registers import to_inputs, to_outputs, to_words
from service.links.signals import ERROR, LAST_ID, PASS, Inputs, Result, Status

QUEUE = 3


class Line(RuleBasedStateMachine):
    @initialize(first_id=st.sampled_from([0, LAST_ID - 2]))
    def start(self, first_id):
        self.inputs, self.boot, self.now = Inputs(trigger_enable=True), 0, 0
        self.triggered, self.taken = [], []  # Results, in the order of their triggers and as the PLC took them.
        self.restart()
        self.handshake._acquisition_id = self.handshake._accepted_id = first_id

    @rule()
    def restart(self):
        self.boot += 1
        owed = self.triggered[len(self.taken) :]
        self.handshake, self.working, self.heard = Handshake(self.boot, owed, QUEUE, 3), [], Inputs()
        self.is_changing = False
        self.handshake.observe(True, 1)

    @rule(signal=st.sampled_from(["trigger", "results_ack"] * 4 + ["trigger_enable", "fault_reset", "recipe_request"]))
    def toggle(self, signal):
        self.inputs = self.inputs._replace(**{signal: not getattr(self.inputs, signal)})
        self.write()

    @rule()
    def write(self):
        before = self.handshake.outputs
        self.inputs = self.inputs._replace(next_part_id=f"part {len(self.triggered)}")
        orders = self.handshake.hear(self.inputs, self.now)
        inspections = [order for order in orders if isinstance(order, Inspect)]
        assert len(inspections) == (self.inputs.trigger and not self.heard.trigger)
        for order in inspections:
            assert before.status.trigger_ready or not order.was_ready
            assert self.handshake.outputs.status.acquisition_id == order.acquisition_id != 0
            assert not self.handshake.outputs.status.trigger_ack
            verdict = PASS if order.was_ready else ERROR
            self.triggered.append(Result(self.boot, order.acquisition_id, verdict, part_id=order.inputs.next_part_id))
            self.working.append(self.triggered[-1])
        if before.status.results_valid and self.inputs.results_ack:
            self.taken.append(before.result)
        acknowledged = [order.key for order in orders if isinstance(order, Acknowledged)]
        assert acknowledged == [before.result[:2]] * (before.status.results_valid and self.inputs.results_ack)
        self.is_changing |= any(isinstance(order, ChangeRecipe) for order in orders)
        self.heard = self.inputs

    @precondition(lambda self: self.working)
    @rule(data=st.data())
    def finish_any(self, data):
        result = self.working.pop(data.draw(st.integers(0, len(self.working) - 1)))
        self.handshake.accept(self.triggered[-1].result_id)
        self.handshake.finish(result)
        assert self.handshake.outputs.status.trigger_ack == self.heard.trigger

    @precondition(lambda self: self.is_changing)
    @rule(has_succeeded=st.booleans())
    def end_changeover(self, has_succeeded):
        self.handshake.end_changeover(has_succeeded)
        self.is_changing, status = False, self.handshake.outputs.status
        assert (status.recipe_done, status.recipe_failed) == (
            self.heard.recipe_request and has_succeeded,
            self.heard.recipe_request and not has_succeeded,
        )

    @invariant()
    def results_come_once_in_order_and_whole(self):
        status, result = self.handshake.outputs
        assert self.taken == self.triggered[: len(self.taken)]
        assert result == (self.triggered[len(self.taken)] if status.results_valid else Result())
        assert status.reject == (result.verdict == ERROR) and not (status.results_valid and self.heard.results_ack)

    @invariant()
    def no_result_is_withheld(self):
        waiting = self.triggered[len(self.taken) :]
        if waiting and waiting[0] not in self.working and self.heard.next_part_id and not self.heard.results_ack:
            assert self.handshake.outputs.status.results_valid

    @invariant()
    def it_is_ready_only_when_nothing_hinders(self):
        status = self.handshake.outputs.status
        assert status.recipe_executing == self.is_changing
        assert status.trigger_ready == (self.heard.trigger_enable and not status.fault and not self.is_changing)
        assert (
            status.fault
            or sum(result.result_boot == self.boot for result in self.triggered[len(self.taken) :]) <= QUEUE
        )


TestLine = Line.TestCase
TestLine.settings = settings(max_examples=150, stateful_step_count=60)


def test_heartbeats_go_both_ways():
    handshake = Handshake(1, [], QUEUE, heartbeat_limit_s=3)
    handshake.observe(True, 1)
    handshake.hear(Inputs(trigger_enable=True, plc_heartbeat=1), now=0)
    seen = []
    for now, is_running in [(1, True), (2, False), (4, True)]:
        handshake.tick(now, is_running)
        seen.append((handshake.outputs.status.heartbeat, handshake.outputs.status.trigger_ready))
    handshake.hear(Inputs(trigger_enable=True, plc_heartbeat=2), now=5)
    assert seen == [(1, True), (1, True), (2, False)] and handshake.outputs.status.trigger_ready


def signals(kind):
    of_type = {
        bool: st.booleans(),
        int: st.integers(0, LAST_ID),
        str: st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=16),
    }
    return st.builds(kind, *(of_type[type(default)] for default in kind()))


@given(signals(Inputs), signals(Status), signals(Result))
def test_signals_survive_the_registers(inputs, status, result):
    assert to_inputs(to_words(inputs)) == inputs and to_outputs(to_words((*status, *result))) == (status, result)
