package views

import (
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"

	"clark/server/core/usage"
	"clark/server/platform/locale"
	"clark/server/wire"
)

func TestOnlyClarksOwnWordsAreTranslated(t *testing.T) {
	t.Parallel()
	const own, cause = "text must not be blank", "The provider is limiting requests."
	task := func(status, detail string) templ.Component {
		return Block(wire.Block{Type: wire.BlockTask, Status: status, Detail: detail})
	}
	call := func(status, result string) templ.Component {
		return Block(wire.Block{Type: wire.BlockTool, Status: status, Result: result})
	}
	typed := func(text string) templ.Component {
		return Message(wire.Message{Role: wire.RoleUser, Origin: wire.OriginPerson, Blocks: []wire.Block{wire.TextBlock(wire.FormatPlain, text)}})
	}
	entry := func(action, description string) templ.Component {
		return auditRow(wire.AuditEntry{Action: action, Description: description})
	}
	for name, c := range map[string]struct {
		view templ.Component
		want []string
	}{
		"a task's report":   {task("done", own), []string{own}},
		"a failed task":     {task("failed", own+"\n\n"+cause), []string{own, "Nhà cung cấp đang giới hạn yêu cầu."}},
		"a person's words":  {Message(wire.Message{Blocks: []wire.Block{{Type: wire.BlockText, Content: own}}}), []string{">" + own + "<"}},
		"a result's notice": {noticeItem(wire.Notice{Subject: wire.NoticeTaskDone, Body: own}), []string{own}},
		"a missed schedule": {
			noticeItem(wire.Notice{Subject: wire.NoticeScheduleMissed, Body: "The schedule did not start: its last run has not ended"}),
			[]string{"Lịch chạy không bắt đầu được: lượt chạy trước chưa kết thúc"},
		},
		"a bundle":        {task("done", "The bundle is partial: 2 files in 30 bytes, and 1 left out."), []string{"Gói ngữ cảnh chưa đầy đủ: 2 tệp"}},
		"a denied call":   {call("failed", "Nothing ran: the person denied it, and said: "+own), []string{`"tag">Đã từ chối<`, "bạn đã từ chối và nói: " + own}},
		"an expired call": {call("failed", "Nothing ran: the approval expired."), []string{">Đã hết hạn<"}},
		"a refused call":  {call("failed", "Nothing ran: the person has a standing denial for this. Do not try another way to do the same; tell the person."), []string{">Chính sách đã từ chối<"}},
		"a stopped call":  {call("failed", own+"\n"+wire.CallInterrupted), []string{">Đã dừng<", own + "\nLời gọi bị ngắt"}},
		"a command that prints a denial": {
			call("failed", "Nothing ran: the person denied it\nIt has ended.\n[exit code 1]\nThe sandbox was not allowed to reach a.example."),
			[]string{">Thất bại<", "denied it\nIt has ended.\n[mã thoát 1]\nSandbox không được phép kết nối tới a.example."},
		},
		"a tool's own line":        {call("done", own), []string{">" + own + "<"}},
		"a command's entry":        {entry("ran", "Run: "+own+"; Read a (Sandbox)"), []string{">Chạy: " + own + "; Read a (Sandbox)<"}},
		"a grant's entry":          {entry("grant-added", "Deny command: rm"), []string{">Luôn từ chối · Một lệnh: rm<"}},
		"an administrator's entry": {entry("administered", "Read: invite (POST /admin/invitations)"), []string{">Read: Tạo lời mời (POST /admin/invitations)<"}},
		"a tracker's run":          {runRow(wire.Task{Kind: wire.KindTracker, Title: "submit review: 7"}), []string{">Gửi duyệt: 7<"}},
		"a proposed schedule": {
			Block(wire.Block{Type: wire.BlockApproval, Operation: &wire.Operation{Times: &wire.ScheduleTimes{}, Arguments: "Workflow: a\nWorkflow: b {}\nAllow command: make"}}),
			[]string{">Workflow: a\nChạy một luồng công việc: b {}\nLuôn cho phép · Một lệnh: make<"},
		},
		"a sent form": {
			Message(wire.Message{Role: wire.RoleUser, Origin: wire.OriginWidget, Blocks: []wire.Block{wire.TextBlock(wire.FormatPlain, "Day: (empty)\nRemind: true\nName: true love")}}),
			[]string{">Day: (để trống)\nRemind: Có\nName: true love<"},
		},
		"a typed value":     {typed("Remind: true"), []string{">Remind: true<"}},
		"a task's opening":  {typed("Work on this task."), []string{">Hãy làm công việc này.<"}},
		"an awaited widget": {Block(wire.Block{Type: wire.BlockSurface, Snapshot: &wire.WidgetSnapshot{PresentationRef: wire.WidgetID("table"), TextAlternative: own}}), []string{`"auto">Đang tải: Bảng</div></clark-widget>`}},
		"a quota's reset":   {Block(wire.Block{Type: wire.BlockSystemCard, Fields: []wire.Field{{Label: "resets", Value: time.Unix(0, 0).UTC().Format(usage.ResetLayout)}}}), []string{`<time datetime="1970-01-01T00:00:00Z"`}},
		"a failed switch": {
			Block(wire.Block{Type: wire.BlockSystemCard, Subject: wire.SubjectSwitch, Fields: []wire.Field{{Label: "model", Value: "openai/down"}}}),
			[]string{"sang openai/down</strong>", "Tin nhắn của bạn đã được lưu"},
		},
		"a card of a later status":    {task("hibernating", ""), []string{">hibernating<"}},
		"an import of a later status": {importRow(wire.Import{Status: "held.back"}), []string{">held.back<"}},
	} {
		var html strings.Builder
		if err := c.view.Render(locale.With(t.Context(), locale.Negotiate("vi")), &html); err != nil {
			t.Fatal(err)
		}
		for _, want := range c.want {
			if !strings.Contains(html.String(), want) {
				t.Errorf("%s lacks %q:\n%s", name, want, &html)
			}
		}
	}
}
