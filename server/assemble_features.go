package server

import (
	"clark/auth"
	"clark/server/core/agent"
	"clark/server/core/job"
	"clark/server/core/notice"
	"clark/server/core/run"
	"clark/server/feature/account"
	"clark/server/feature/action"
	"clark/server/feature/connector"
	"clark/server/feature/control"
	"clark/server/feature/decision"
	"clark/server/feature/inbox"
	"clark/server/feature/operator"
	"clark/server/feature/portable"
	"clark/server/feature/routine"
	"clark/server/feature/schedule"
	"clark/server/feature/terminal"
	"clark/server/feature/tiles"
	"clark/server/feature/timeline"
	"clark/server/feature/tracker"
	"clark/server/feature/upkeep"
	"clark/server/feature/widget"
	"clark/server/feature/workflow"
	"clark/server/surface/tools"
	"clark/server/wire"
)

// features are the capabilities.
type features struct {
	controls   *control.Service
	actions    *action.Service
	terminals  *terminal.Service
	routines   *routine.Service
	connectors *connector.Service
	decisions  *decision.Service
	mapTiles   *tiles.Service
	widgets    *widget.Service
	others     *agents
	schedules  *schedule.Service
	trackers   *tracker.Service

	clark         *agent.Agent
	widgetActions *widget.Actions
	timelines     *timeline.Service

	inboxes        *inbox.Service
	pushes         *notice.Pusher
	administration *operator.Service
	caretaker      *upkeep.Service
	ownData        *portable.Service
	ownAccount     *account.Service
	apps           *auth.Apps
}

// assembleAbilities builds what the agent's tools are made from.
func (n *node) assembleAbilities() {
	n.controls = control.New(n.messages, n.vault)
	n.actions = action.New(n.effects, n.workspaces, n.guard)
	n.terminals = terminal.New(terminal.Config{DB: n.db, Chat: n.chats, Gate: n.effects, Runs: n.runs, Workspace: n.workspaces})
	n.routines = routine.New(routine.Config{
		DB: n.db, Log: n.config.Log, Guard: n.guard, Gate: n.effects, Chat: n.chats, Notices: n.notices, Pool: n.models, Runs: n.runs, Workspace: n.workspaces,
	})
	n.connectors = connector.New(connector.Config{
		DB: n.db, Vault: n.vault, Guard: n.guard, Gate: n.effects, Notices: n.notices, Workspace: n.workspaces, Origin: n.origin, Version: Version(),
	})
	n.decisions = decision.New(decision.Config{DB: n.db, Log: n.config.Log, Runs: n.runs, Pool: n.models, Gate: n.effects, Workspace: n.workspaces})
	n.mapTiles = tiles.New(tiles.Config{DB: n.db, Bus: n.messages, Vault: n.vault, Guard: n.guard, Gate: n.effects, Prefs: n.preferences})
	n.widgets = widget.New(widget.Config{DB: n.db, Chat: n.chats, Quotas: n.quotas, Artifacts: n.artifacts, Tiles: n.mapTiles.StatusOf})
	n.others = assembleAgents(job.Config{
		DB: n.db, Runs: n.runs, Chat: n.chats, Gate: n.effects, Notices: n.notices, Quotas: n.quotas, Workspace: n.workspaces, Origin: n.origin,
	}, n.actions, n.routines)
	n.schedules = assembleSchedules(schedule.Config{DB: n.db, Log: n.config.Log, Vault: n.vault, Gate: n.effects, Notices: n.notices, Origin: n.origin}, n.others, n.routines)
	n.trackers = tracker.New(tracker.Config{
		DB: n.db, Chat: n.chats, Gate: n.effects, Jobs: n.others.jobs, Pool: n.models, Origin: n.origin, Exchange: n.connectors.Exchange, Send: n.others.send,
	})
}

// assembleAgent builds the agent and its timelines, and lists every kind of run.
func (n *node) assembleAgent() {
	n.clark = agent.New(agent.Config{
		Log: n.config.Log, Planner: n.planner, Touch: tools.Touch,
		DB: n.db, Runs: n.runs, Chat: n.chats, Pool: n.models, Quotas: n.quotas, Gate: n.effects, Notices: n.notices, Manual: n.handbook, Budget: n.config.Budget, Origin: n.origin,
		Source: tools.Connectors(n.connectors), Bind: tools.Tracker(n.trackers),
		Tools:     n.tools(),
		Artifacts: n.artifacts,
		Reminders: []agent.Reminder{tools.WidgetReminder(n.widgets)},
	})
	n.widgetActions = widget.NewActions(n.widgets, n.clark)
	n.timelines = timeline.New(n.db, n.chats, n.clark, n.effects, n.runs, n.widgetActions)
	n.timelines.RetryWith(wire.KindTracker, n.others.jobs.Again)
	n.kinds = map[string]run.Work{
		agent.Kind:           n.clark.Work,
		agent.BackgroundKind: n.clark.Work,
		routine.LessonKind:   n.routines.Work,
		widget.RunKind:       n.widgetActions.Work,
		decision.RunKind:     n.decisions.Work,
		wire.KindTracker:     n.trackers.Work(),
		schedule.RoutineKind: n.schedules.Work(),
	}
	n.others.join(n.clark, n.timelines, n.kinds)
}

// assembleOversight builds what people and operators watch and manage the rest with.
func (n *node) assembleOversight() {
	n.inboxes = inbox.New(inbox.Config{DB: n.db, Gate: n.effects, Notices: n.notices, Retry: n.timelines.Retry})
	n.pushes = notice.NewPusher(notice.PushConfig{
		DB: n.db, Vault: n.vault, Guard: n.guard, Log: n.config.Log, Origin: n.origin, Item: n.inboxes.Item,
	})
	n.administration = operator.New(operator.Config{DB: n.db, Log: n.config.Log, Auth: n.accounts, Quotas: n.quotas, Runs: n.runs, Workspace: n.workspaces})
	n.caretaker = upkeep.New(n.db, n.vault)
	n.ownData = portable.New(portable.Config{
		DB: n.db, Log: n.config.Log, Chat: n.chats, Quotas: n.quotas, Workspace: n.workspaces, Dir: n.config.DataDir, Changed: n.searches.Changed, CheckWorkflow: workflow.Check,
	})
	n.ownAccount = account.New(n.db, n.accounts, n.runs, n.workspaces)
	n.apps = auth.NewApps(n.accounts, n.guard, n.ownAccount.StopRunsOf)
}
