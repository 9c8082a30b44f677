package timeline

import (
	"context"

	"clark/auth"
	"clark/server/core/run"
	"clark/server/wire"
)

// Decide grants or denies an approval of a conversation.
func (s *Service) Decide(ctx context.Context, caller auth.Caller, in wire.DecideApproval) (wire.Decided, error) {
	return s.decide(ctx, caller, in.ConversationID, in.ApprovalID, in.Body)
}

// DecideForTask grants or denies an approval of a task.
func (s *Service) DecideForTask(ctx context.Context, caller auth.Caller, in wire.DecideTaskApproval) (wire.Decided, error) {
	return s.decide(ctx, caller, in.TaskID, in.ApprovalID, in.Body)
}

func (s *Service) decide(ctx context.Context, caller auth.Caller, owner, approvalID string, verdict wire.Verdict) (wire.Decided, error) {
	task, err := s.gate.Decide(ctx, caller, owner, approvalID, verdict)
	if err != nil {
		return wire.Decided{}, err
	}
	page, err := s.afterWaking(ctx, caller, task)
	if err == nil {
		task, err = run.Get(ctx, s.db.As(caller.UserID), task.ID)
	}
	return wire.Decided{
		Decision: verdict.Decision, Redispatched: verdict.Decision == wire.ApprovalGranted, TaskID: task.ID, Outcome: task.Status, Timeline: page,
	}, err
}

// Answer answers a question.
func (s *Service) Answer(ctx context.Context, caller auth.Caller, in wire.AnswerQuestion) (wire.QuestionHandled, error) {
	task, note, err := s.gate.Answer(ctx, caller, in.QuestionRef, &in.Body)
	return s.handled(ctx, caller, task, note, err)
}

// CancelQuestion dismisses a question, and the turn goes on without an answer.
func (s *Service) CancelQuestion(ctx context.Context, caller auth.Caller, in wire.QuestionRef) (wire.QuestionHandled, error) {
	task, note, err := s.gate.Answer(ctx, caller, in, nil)
	return s.handled(ctx, caller, task, note, err)
}

// AskAgain shows an expired question once more.
func (s *Service) AskAgain(ctx context.Context, caller auth.Caller, in wire.QuestionRef) (wire.QuestionHandled, error) {
	task, err := s.gate.AskAgain(ctx, caller, in)
	return s.handled(ctx, caller, task, "", err)
}

func (s *Service) handled(ctx context.Context, caller auth.Caller, task run.Run, note string, err error) (wire.QuestionHandled, error) {
	if err != nil {
		return wire.QuestionHandled{}, err
	}
	page, err := s.afterWaking(ctx, caller, task)
	return wire.QuestionHandled{OK: true, Note: note, TaskID: task.ID, Timeline: page}, err
}

func (s *Service) afterWaking(ctx context.Context, caller auth.Caller, task run.Run) (wire.Timeline, error) {
	s.await(ctx, task, false)
	return s.latest(ctx, caller, wire.ConversationRef{ConversationID: task.Home()})
}
