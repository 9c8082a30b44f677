package server_test

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"clark/db/dbtest"
	"clark/server/client"
	"clark/server/servertest"
	"clark/server/wire"
)

// accessCase says, apart from the code under test, who may call an operation.
type accessCase struct {
	access string
	body   string // A valid one. {name} stands for the owner's id of that name.
}

const (
	profileBody = `{"provider":"openai","model":"m","baseUrl":"http://127.0.0.1:1/v1"}`
	denial      = `{"decision":"denied","digest":"d"}`
)

var accessCases = map[string]accessCase{
	"getHealth":    {access: "public"},
	"getReadiness": {access: "public"},
	"discover":     {access: "public"},
	"getNode":      {access: "signed-in"},

	"beginSignIn":     {access: "public"},
	"finishSignIn":    {access: "public"},
	"beginEnrolment":  {access: "public"},
	"finishEnrolment": {access: "public"},
	"recover":         {access: "public"},
	"signOut":         {access: "person"},

	"getAccount":           {access: "signed-in"},
	"renameAccount":        {access: "person"},
	"replaceRecoveryCodes": {access: "person"},
	"createDeviceLink":     {access: "person"},
	"listPasskeys":         {access: "person"},
	"beginPasskey":         {access: "person"},
	"finishPasskey":        {access: "person"},
	"renamePasskey":        {access: "person", body: `{"name":"n"}`},
	"removePasskey":        {access: "person"},
	"listSignIns":          {access: "person"},
	"revokeSignIn":         {access: "person"},
	"listTokens":           {access: "person"},
	"createToken":          {access: "person"},
	"revokeToken":          {access: "person"},

	"listNotes":         {access: "read"},
	"saveNote":          {access: "chat"},
	"updateNote":        {access: "chat", body: `{"text":"t"}`},
	"forgetNote":        {access: "chat"},
	"search":            {access: "read"},
	"searchByURL":       {access: "read"},
	"suggestReferences": {access: "act"},
	"getTaskSends":      {access: "read"},

	"searchDecisions":  {access: "read"},
	"askWhy":           {access: "read"},
	"checkChange":      {access: "read", body: `{"project":"{repositoryId}","files":["a.go"]}`},
	"getCoverage":      {access: "read"},
	"listRepositories": {access: "read"},
	"openRepository":   {access: "chat"},
	"cloneRepository":  {access: "act"},
	"getRepository":    {access: "read"},
	"deleteRepository": {access: "person"},
	"offerCommits":     {access: "chat", body: `{"shas":[]}`},
	"sendCommits":      {access: "chat"},
	"indexCommits":     {access: "chat"},
	"listDecisions":    {access: "read"},
	"reviewDecision":   {access: "person", body: `{"review":"confirmed"}`},

	"listConnectedApps":  {access: "person"},
	"disconnectApp":      {access: "person"},
	"decideConsent":      {access: "person"},
	"previewDeviceLogin": {access: "person"},
	"decideDeviceLogin":  {access: "person"},

	"getRetention":          {access: "admin"},
	"setRetention":          {access: "admin"},
	"getSignUp":             {access: "admin"},
	"setSignUp":             {access: "admin"},
	"invite":                {access: "admin"},
	"listLocalModelOrigins": {access: "admin"},
	"setLocalModelOrigins":  {access: "admin"},

	"listUsers":         {access: "admin"},
	"getUser":           {access: "admin"},
	"grantAdmin":        {access: "admin"},
	"removeAdmin":       {access: "admin"},
	"suspendUser":       {access: "admin"},
	"reinstateUser":     {access: "admin"},
	"listInvitations":   {access: "admin"},
	"revokeInvitation":  {access: "admin"},
	"listSharedModels":  {access: "admin"},
	"shareModel":        {access: "admin"},
	"updateSharedModel": {access: "admin"},
	"unshareModel":      {access: "admin"},
	"setPrices":         {access: "admin"},
	"setDefaultModel":   {access: "admin"},
	"getUsage":          {access: "admin"},
	"getDefaultQuotas":  {access: "admin"},
	"setDefaultQuotas":  {access: "admin"},
	"getQuotas":         {access: "admin"},
	"setQuotas":         {access: "admin"},
	"getOwnUsage":       {access: "read"},
	"getOwnQuotas":      {access: "read"},

	"listConversations":   {access: "read"},
	"createConversation":  {access: "chat"},
	"getConversation":     {access: "read"},
	"renameConversation":  {access: "chat", body: `{"title":"t"}`},
	"discardConversation": {access: "chat", body: `{"discardPermit":"p"}`},
	"deleteConversation":  {access: "person"},
	"confirmIntent":       {access: "person"},
	"readTimeline":        {access: "read"},
	"sendMessage":         {access: "chat", body: `{"text":"hi"}`},
	"streamMessage":       {access: "chat", body: `{"text":"hi"}`},
	"stopReply":           {access: "chat"},
	"getTask":             {access: "read"},
	"followTask":          {access: "read"},
	"stopAll":             {access: "chat"},

	"listTasks":     {access: "read"},
	"getTaskDetail": {access: "read"},
	"cancelTask":    {access: "chat"},
	"retryTask":     {access: "chat"},

	"decideApproval":     {access: "person", body: denial},
	"decideTaskApproval": {access: "person", body: denial},
	"reconcileEffect":    {access: "person", body: `{"outcome":"failed"}`},
	"answerQuestion":     {access: "chat", body: `{"text":"t"}`},
	"cancelQuestion":     {access: "chat"},
	"askQuestionAgain":   {access: "chat"},
	"listPreferences":    {access: "read"},
	"setPreference":      {access: "chat"},
	"undoPreference":     {access: "chat"},
	"listGrants":         {access: "person"},
	"createGrant":        {access: "person"},
	"removeGrant":        {access: "person"},
	"searchAudit":        {access: "read"},

	"readInbox":       {access: "read"},
	"summariseInbox":  {access: "read"},
	"markRead":        {access: "chat"},
	"actOnNotice":     {access: "chat"},
	"answerControl":   {access: "person", body: `{"ran":true}`},
	"getPush":         {access: "person"},
	"subscribePush":   {access: "person"},
	"unsubscribePush": {access: "person"},
	"skipPush":        {access: "person"},
	"testPush":        {access: "person"},

	"listRunners":       {access: "read"},
	"listCommands":      {access: "read"},
	"killCommand":       {access: "chat"},
	"revokeMachine":     {access: "person"},
	"beginPairing":      {access: "public"},
	"collectPairing":    {access: "public"},
	"previewPairing":    {access: "person"},
	"confirmPairing":    {access: "person"},
	"listProjects":      {access: "read"},
	"createProject":     {access: "person", body: `{"name":"p","runnerId":"{runnerId}","path":"."}`},
	"deleteProject":     {access: "person"},
	"listSecrets":       {access: "read"},
	"putSecret":         {access: "person"},
	"deleteSecret":      {access: "person"},
	"listAllowedHosts":  {access: "read"},
	"allowHost":         {access: "person"},
	"deleteAllowedHost": {access: "person"},
	"listFiles":         {access: "person"},
	"deleteFile":        {access: "person"},
	"downloadFile":      {access: "person"},
	"uploadFile":        {access: "person"},

	"getRoutineSDK":     {access: "read"},
	"listRoutines":      {access: "read"},
	"prepareRoutine":    {access: "chat"},
	"getRoutine":        {access: "read"},
	"deleteRoutine":     {access: "person"},
	"submitRoutine":     {access: "chat", body: `{"source":"x"}`},
	"saveRoutine":       {access: "chat", body: `{"source":"x"}`},
	"runRoutine":        {access: "chat"},
	"manageRoutine":     {access: "chat", body: `{"control":"resume"}`},
	"getRoutineVersion": {access: "read"},
	"evaluateRoutine":   {access: "chat"},
	"activateRoutine":   {access: "chat"},
	"undoLearning":      {access: "chat"},
	"runRoutineSource":  {access: "chat"},
	"listRoutineRuns":   {access: "read"},
	"getRoutineRun":     {access: "read"},
	"pruneRoutineRuns":  {access: "chat"},
	"getRoutineUsage":   {access: "read"},
	"findRoutines":      {access: "read"},
	"hintRoutines":      {access: "chat"},
	"startAgentSession": {access: "act"},
	"getRoutineProject": {access: "read"},
	"getRoutineGrants":  {access: "person"},
	"learnRoutine":      {access: "chat"},
	"listLessons":       {access: "read"},
	"getLearning":       {access: "read"},
	"setLearning":       {access: "chat"},
	"recordObservation": {access: "chat"},
	"listObservations":  {access: "read"},
	"setRoutineGrants":  {access: "person"},

	"startClink":        {access: "act", body: `{"prompt":"hi"}`},
	"startBundle":       {access: "act", body: `{"task":"t","search_terms":["t"]}`},
	"listAdapters":      {access: "read"},
	"saveAdapter":       {access: "person", body: `{"name":"a","command":"cat"}`},
	"deleteAdapter":     {access: "person"},
	"getJob":            {access: "read"},
	"deleteJob":         {access: "person"},
	"readJobLog":        {access: "read"},
	"readJobArtifacts":  {access: "read"},
	"listTaskArtifacts": {access: "read"},
	"listWorkflows":     {access: "read"},
	"saveWorkflow":      {access: "act", body: `{"yaml":""}`},
	"getWorkflow":       {access: "read"},
	"deleteWorkflow":    {access: "person"},
	"startWorkflow":     {access: "act"},
	"resumeWorkflow":    {access: "act"},
	"getWorkflowSchema": {access: "public"},

	"getTrackerHealth":      {access: "read"},
	"setTracker":            {access: "person", body: `{"connectorId":"{connectorId}"}`},
	"removeTracker":         {access: "person"},
	"listTrackerContainers": {access: "read"},
	"listTrackerActors":     {access: "read"},
	"searchTracker":         {access: "read"},
	"getTrackerTask":        {access: "read"},
	"changeTracker":         {access: "act", body: `{"action":"comment","id":"1","body":"b"}`},
	"workOnTrackerTask":     {access: "chat", body: `{"id":"1"}`},
	"listAgentProfiles":     {access: "read"},
	"saveAgentProfile":      {access: "person", body: `{"name":"p"}`},
	"deleteAgentProfile":    {access: "person"},
	"exportAccount":         {access: "person"},
	"beginImport":           {access: "person"},
	"listImports":           {access: "person"},
	"exportConversation":    {access: "read"},
	"deleteAccount":         {access: "person"},

	"listSchedules":        {access: "read"},
	"createSchedule":       {access: "act"},
	"getSchedule":          {access: "read"},
	"replaceSchedule":      {access: "person", body: `{"name":"n","webhook":true,"prompt":"p"}`},
	"deleteSchedule":       {access: "person"},
	"listFirings":          {access: "read"},
	"pauseSchedule":        {access: "chat"},
	"resumeSchedule":       {access: "person"},
	"runSchedule":          {access: "act"},
	"replaceWebhookSecret": {access: "person"},

	"getMapTiles":   {access: "read"},
	"getMapTile":    {access: "read"},
	"getTileKey":    {access: "read"},
	"putTileKey":    {access: "person"},
	"deleteTileKey": {access: "person"},

	"listBuiltInTools":      {access: "read"},
	"listConnectors":        {access: "person"},
	"addConnector":          {access: "person", body: `{"name":"c","runnerId":"{runnerId}","command":"true"}`},
	"updateConnector":       {access: "person"},
	"removeConnector":       {access: "person"},
	"refreshConnector":      {access: "person"},
	"chooseConnectorTools":  {access: "person"},
	"beginConnectorSignIn":  {access: "person"},
	"finishConnectorSignIn": {access: "person", body: `{"state":"s"}`},
	"getConnectorClient":    {access: "public"},

	"openTerminal":        {access: "person", body: `{"conversationId":"{conversationId}"}`},
	"listTerminals":       {access: "person"},
	"redactTerminalText":  {access: "person", body: `{"text":"t"}`},
	"getTerminalProgress": {access: "person"},
	"killTerminal":        {access: "person"},

	"listWidgets":      {access: "read"},
	"getWidget":        {access: "read"},
	"actOnWidget":      {access: "chat", body: `{"actionBindingId":"table.sort","expectedRevision":1,"expectedBindingDigest":"d","invocationId":"i"}`},
	"patchWidgetState": {access: "chat"},
	"exportTable":      {access: "person"},
	"pinWidget":        {access: "chat", body: `{"instanceId":"{instanceId}"}`},
	"unpinWidget":      {access: "chat"},
	"createDataset":    {access: "chat", body: `{"name":"n","rows":[{"a":1}]}`},
	"listDatasets":     {access: "read"},

	"createAttachment": {access: "chat", body: `{"conversationId":"{conversationId}","filename":"a.txt","contentBase64":"YQ=="}`},
	"uploadAttachment": {access: "chat"},
	"getAttachment":    {access: "read"},
	"readAttachment":   {access: "read"},
	"listArtifacts":    {access: "read"},
	"getArtifact":      {access: "read"},
	"readArtifact":     {access: "read"},
	"exportArtifact":   {access: "person"},
	"deleteArtifact":   {access: "person"},
	"beginArtifact":    {access: "chat", body: `{"mimeType":"text/plain"}`},
	"pickArtifact":     {access: "person", body: `{"name":"a.txt","contentBase64":"YQ=="}`},
	"appendArtifact":   {access: "chat", body: `{"offset":0,"contentBase64":"YQ=="}`},
	"finalizeArtifact": {access: "chat"},
	"attachArtifact":   {access: "chat"},

	"getVoiceModels": {access: "person"},
	"transcribe":     {access: "person"},
	"speak":          {access: "person", body: `{"text":"t"}`},

	"listModelProfiles":    {access: "read"},
	"createModelProfile":   {access: "person"},
	"updateModelProfile":   {access: "person", body: profileBody},
	"deleteModelProfile":   {access: "person"},
	"activateModelProfile": {access: "person"},
	"listProviderModels":   {access: "person", body: `{"provider":"openai","profileId":"{profileId}","baseUrl":"ftp://x"}`},
	"testModel":            {access: "person", body: `{"provider":"openai","profileId":"{profileId}","baseUrl":"ftp://x"}`},
}

// belongings gives a person one of everything that a path names, by parameter name.
func belongings(a *actor) map[string]string {
	t, owner := a.t, a.browser
	t.Helper()
	var effectID string
	machine := a.node.ConnectMachine(a.person)
	a.result(toolCall{"run_command", args{"command": "ls", "cwd": machine.Root}})
	if err := dbtest.Superuser(t, a.node.Config.DatabaseURL).QueryRow(t.Context(), "SELECT effect_id FROM effects").Scan(&effectID); err != nil {
		t.Fatal(err)
	}
	table := a.show("table", args{"datasetRef": a.dataset(args{"a": 1})})
	approval := a.approval(a.do(countedRisk))
	ran := servertest.Must[wire.RoutineRun](t, a.person, "POST", "/routines/"+servertest.SaveRoutine(t, a.person, "own", "Doubles.", "").Task+"/run", nil)
	return map[string]string{
		"z": "0", "x": "0", "y": "0",
		"key": "execution.mode", "invitationId": "inv_none", "secretName": "KEY", "action": wire.ActionMarkRead,
		"adapterName": "a", "profileName": "p", "workflowName": "triage",
		"controlId":      a.controlID(),
		"userId":         a.user.UserID,
		"conversationId": a.conversation,
		"instanceId":     table.InstanceID,
		"attachmentId":   servertest.Attach(t, a.person, a.conversation, "a.txt", []byte("a")).AttachmentID,
		"artifactId":     servertest.Must[wire.Artifact](t, a.person, "POST", "/conversations/"+a.conversation+"/widgets/"+table.InstanceID+"/artifacts", args{"mimeType": "text/plain"}).Ref.ArtifactID,
		"routineId":      ran.Task,
		"versionId":      ran.Version,
		"routineRunId":   ran.ID,
		"repositoryId":   servertest.IndexReason(t, a.person, wire.Checkout{Folder: "/app"}, "a.go", "Wait because it is busy"),
		"memoryId":       a.note("A note.").MemoryID,
		"scheduleId":     a.schedule(wire.ScheduleTerms{Name: "own", Webhook: true, Routine: "own"}).ScheduleID,
		"number":         "1",
		"pinId":          table.pin(),
		"taskId":         approval.TaskID,
		"approvalId":     approval.ApprovalID,
		"effectId":       effectID,
		"questionId":     a.card(a.do(question("text")), wire.BlockQuestion).QuestionID,
		"processId":      effectID,
		"runnerId":       machine.RunnerID,
		"grantId":        servertest.Must[wire.Grant](t, a.person, "POST", "/grants", wire.GrantTerms{Kind: wire.GrantCommand, Pattern: "make"}).GrantID,
		"projectId":      servertest.Must[wire.Project](t, a.person, "POST", "/projects", wire.ProjectTerms{Name: "all", Path: "."}).ProjectID,
		"hostId":         servertest.Must[wire.AllowedHost](t, a.person, "POST", "/allowed-hosts", args{"host": "example.com"}).HostID,
		"connectorId":    servertest.Must[wire.Connector](t, a.person, "POST", "/connectors", wire.ConnectorForm{Name: "own", Command: "true"}).ConnectorID,
		"terminalId":     servertest.Must[wire.OpenedTerminal](t, a.person, "POST", "/terminals", nil).Terminal.TerminalID,
		"passkeyId":      servertest.Must[wire.Passkeys](t, owner.Client, "GET", "/passkeys", nil).Passkeys[0].PasskeyID,
		"signInId":       servertest.Must[wire.SignIns](t, owner.Client, "GET", "/sign-ins", nil).SignIns[0].SignInID,
		"tokenId":        servertest.Must[wire.Tokens](t, owner.Client, "GET", "/tokens", nil).Tokens[0].TokenID,
		"appId":          a.node.ConnectApp(owner).AppID,
		"profileId":      inactiveProfile(t, owner),
		"noticeId":       a.noticeID(), // Last: the task's report would be read as part of a later plan.
	}
}

// noticeID has a background task end, which leaves a notice.
func (a *actor) noticeID() string {
	a.t.Helper()
	a.do(toolCall{"start_task", args{"goal": "hi"}})
	a.follow(a.cards(wire.BlockTask)[0].TaskID)
	return servertest.Must[wire.Inbox](a.t, a.person, "GET", "/inbox", nil).Notices[0].NoticeID
}

// controlID has a turn ask for a screen, and answers as the app would.
func (a *actor) controlID() (id string) {
	a.t.Helper()
	for event, err := range a.person.AskStream(a.t.Context(), client.Message(a.conversation, plan(toolCall{"control_app", args{"screen": "inbox"}}))) {
		if control, ok := event.Data.(wire.HostControl); ok {
			id = control.Decision.ControlID
			servertest.Must[wire.ControlOutcome](a.t, a.person, "POST", "/app-intents/host-control/"+id, wire.ControlOutcome{Ran: true})
		}
		if reply, done := event.Data.(wire.Reply); err != nil || done && id == "" {
			a.t.Fatalf("no control came: %q, %v", reply.Text(), err)
		}
	}
	return id
}

func inactiveProfile(t *testing.T, owner *servertest.Browser) string {
	t.Helper()
	profile := servertest.Must[wire.ModelProfile](t, owner.Client, "POST", "/model-profiles", json.RawMessage(profileBody))
	servertest.Must[wire.ModelProfiles](t, owner.Client, "POST", "/model-profiles/operator/activate", nil)
	return profile.ProfileID
}

type documented struct{ id, method, path, access string }

func operations(t *testing.T, node *servertest.Node) (all []documented) {
	t.Helper()
	document := servertest.Must[struct {
		Paths map[string]map[string]struct {
			OperationID string
			Access      string `json:"x-access"`
		}
	}](t, node.Client(""), "GET", "/openapi.json", nil)
	for path, methods := range document.Paths {
		for method, op := range methods {
			all = append(all, documented{op.OperationID, strings.ToUpper(method), path, op.Access})
		}
	}
	return all
}

var placeholder = regexp.MustCompile(`\{(\w+)\}`)

// try returns an operation's status, code and body, with the ids filled in.
func try(t *testing.T, c *client.Client, op documented, ids map[string]string) (int, wire.Code, string) {
	t.Helper()
	fill := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(name string) string {
			id, ok := ids[strings.Trim(name, "{}")]
			if !ok {
				t.Fatalf("belongings has no %s", name)
			}
			return id
		})
	}
	response, err := c.Send(t.Context(), client.Request{Method: op.method, Path: fill(op.path), Body: json.RawMessage(fill(accessCases[op.id].body))})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	var refusal wire.Error
	_ = json.Unmarshal(body, &refusal)
	return response.StatusCode, refusal.Code, string(body)
}

func TestEveryOperationGuardsItself(t *testing.T) {
	t.Parallel()
	owner := act(t, allowLoopback)
	node := owner.node
	all := operations(t, node)
	for id := range accessCases {
		if !slices.ContainsFunc(all, func(op documented) bool { return op.id == id }) {
			t.Errorf("there is a case for %s, which is not in the document", id)
		}
	}
	ids := belongings(owner)
	stranger := node.AddUser("Stranger")
	strangersBrowser := node.Enrol(stranger.EnrollURL)
	reader := node.Client(newToken(t, strangersBrowser, wire.ScopeRead).Secret)
	operatorsToken := node.Client(newToken(t, node.Enrol(node.EnrolURL), wire.ScopeAll).Secret)

	// Signing out comes last, or the stranger would be refused for the wrong reason.
	slices.SortFunc(all, func(a, b documented) int { return strings.Count(a.id, "signOut") - strings.Count(b.id, "signOut") })
	for _, op := range all {
		want, known := accessCases[op.id]
		if !known || want.access != op.access {
			t.Errorf("%s has access %q, and its case says %q", op.id, op.access, want.access)
			continue
		}
		expect := func(who string, c *client.Client, wantStatus int, wantCode wire.Code) {
			if status, code, body := try(t, c, op, ids); status != wantStatus || code != wantCode {
				t.Errorf("%s by %s = %d %s, want %d %s", op.id, who, status, body, wantStatus, wantCode)
			}
		}
		if want.access != "public" {
			expect("nobody", node.Client(""), http.StatusUnauthorized, wire.CodeUnauthenticated)
			expect("a wrong token", node.Client(stranger.Token+"x"), http.StatusUnauthorized, wire.CodeUnauthenticated)
		} else if _, code, _ := try(t, node.Client(""), op, ids); code == wire.CodeUnauthenticated {
			t.Errorf("%s is not public", op.id)
		}
		callers := []*client.Client{strangersBrowser.Client}
		switch want.access {
		case "admin":
			expect("a person who does not administer", strangersBrowser.Client, http.StatusForbidden, wire.CodeAdminOnly)
			fallthrough
		case "person":
			expect("the operator's token", operatorsToken, http.StatusForbidden, wire.CodePersonOnly)
		case "public", "signed-in", "read":
			callers = append(callers, reader)
		default:
			expect("a token that only reads", reader, http.StatusForbidden, wire.CodeScopeMissing)
			callers = append(callers, stranger.Client)
		}

		for _, caller := range callers {
			if namesAnID(op) {
				missing := wire.CodeNotFound
				if strings.Contains(op.path, "{questionId}") {
					missing = wire.CodeQuestionNotFound
				}
				if strings.Contains(op.path, "{artifactId}") || strings.Contains(op.path, "{attachmentId}") {
					missing = wire.CodeArtifactNotFound
				}
				expect("another person", caller, http.StatusNotFound, missing)
				continue
			}
			status, code, body := try(t, caller, op, ids)
			if status >= 500 || code == wire.CodeUnauthenticated || code == wire.CodeScopeMissing || code == wire.CodePersonOnly && !strings.Contains(op.path, "{key}") {
				t.Errorf("%s by a caller that it admits = %d %s", op.id, status, body)
			}
			for name, id := range ids {
				if strings.HasSuffix(name, "Id") && strings.Contains(body, id) {
					t.Errorf("%s shows another person's %s", op.id, name)
				}
			}
		}
	}
}

// namesAnID leaves out what administrators name, which is nobody's own.
func namesAnID(op documented) bool {
	return op.access != "admin" && strings.Contains(op.path+accessCases[op.id].body, "Id}")
}

// Without this, a case with a wrong id would pass the test above by being a 404 for everyone.
func TestOwnersFindWhatStrangersDoNot(t *testing.T) {
	t.Parallel()
	a := act(t, allowLoopback)
	node, owner, ids := a.node, a.browser, belongings(a)
	all := slices.DeleteFunc(operations(t, node), func(op documented) bool { return !namesAnID(op) })
	// Deletions come last, and of those the machine that others name, and the owner's own sign-in.
	rank := func(op documented) int {
		return strings.Count(op.method, "DELETE") + strings.Count(op.id, "revokeMachine") + 2*strings.Count(op.id, "revokeSignIn")
	}
	slices.SortFunc(all, func(a, b documented) int { return rank(a) - rank(b) })
	for _, op := range all {
		if status, _, body := try(t, owner.Client, op, ids); status == http.StatusNotFound || status == http.StatusUnauthorized || status >= 500 {
			t.Errorf("%s by the owner = %d %s", op.id, status, body)
		}
		if op.id == "activateModelProfile" {
			servertest.Must[wire.ModelProfiles](t, owner.Client, "POST", "/model-profiles/operator/activate", nil)
		}
	}
}
