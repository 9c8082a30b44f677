package wire

import "time"

// Notice is something that happened, kept in the inbox.
type Notice struct {
	NoticeID       string     `json:"noticeId"`
	SourceKind     string     `json:"sourceKind" doc:"background or system"`
	Category       string     `json:"category" doc:"result, update, message or alert"`
	Severity       string     `json:"severity" doc:"info, success, warning or error"`
	Subject        string     `json:"subject" doc:"What happened, for programs and translations."`
	Title          string     `json:"title"`
	Body           string     `json:"body,omitempty"`
	ConversationID string     `json:"conversationId,omitempty"`
	TaskID         string     `json:"taskId,omitempty"`
	QuestionID     string     `json:"questionId,omitempty"`
	CreatedAt      time.Time  `json:"createdAt"`
	ReadAt         *time.Time `json:"readAt,omitempty"`
	Actions        []string   `json:"actions"`
}

// Subjects of notices.
const (
	NoticeTaskDone        = "task-done"
	NoticeTaskFailed      = "task-failed"
	NoticeTaskStopped     = "task-stopped"
	NoticeApprovalExpired = "approval-expired"
	NoticeQuestionExpired = "question-expired"
)
