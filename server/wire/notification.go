package wire

// NotificationSettings is the value of the preference inbox.notifications.
type NotificationSettings struct {
	Groups     NotificationGroups `json:"groups"`
	OS         bool               `json:"os"`  // Web Push, while no tab is open.
	Web        bool               `json:"web"` // From an open tab that is not in front.
	QuietHours QuietHours         `json:"quietHours"`
}

// NotificationGroups say what is worth a notification.
type NotificationGroups struct {
	WaitingApprovals  bool `json:"waitingApprovals"`
	BackgroundResults bool `json:"backgroundResults"`
	Updates           bool `json:"updates"`
	OtherDevices      bool `json:"otherDevices"` // Stored for ClarkCant's clients. No notice is of this group.
}

// QuietHours run from Start up to End, both HH:MM in the person's time zone.
type QuietHours struct {
	Enabled bool   `json:"enabled"`
	Start   string `json:"start"`
	End     string `json:"end"`
}

// Notification is what a browser shows of a new item. Its words come from the
// catalogue alone, so it can hold no command line.
type Notification struct {
	ItemID string `json:"itemId"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Path   string `json:"path"`
	// Withheld tells an open tab to show nothing. The item is still not to be pushed.
	Withheld bool `json:"withheld,omitempty"`
}

// Why a push did not arrive.
const (
	PushGone        = "gone"        // The push service no longer knows the subscription.
	PushRefused     = "refused"     // It refused the message.
	PushUnreachable = "unreachable" // It did not answer, or had a fault.
	PushBlocked     = "blocked"     // Its address is one that this server may not dial.
)

// CodeNotSubscribed refuses a test push to a browser that has not subscribed.
const CodeNotSubscribed Code = "NOT_SUBSCRIBED"

// PushStatus describes Web Push for the caller's sign-in.
type PushStatus struct {
	PublicKey  string `json:"publicKey" doc:"The applicationServerKey to subscribe with."`
	Subscribed bool   `json:"subscribed"`
	Failure    string `json:"failure,omitempty" doc:"Why the last push failed: gone, refused, unreachable or blocked."`
}

// SubscribePush takes a browser's PushSubscription, as its toJSON gives it.
type SubscribePush struct {
	Language string `header:"Accept-Language" maxLength:"500"`
	Body     PushSubscription
}

// PushSubscription is where a browser receives pushes, and the keys that they are encrypted to.
type PushSubscription struct {
	Endpoint string   `json:"endpoint" maxLength:"2000"`
	Keys     PushKeys `json:"keys"`
}

// PushKeys are in base64url.
type PushKeys struct {
	P256DH string `json:"p256dh" maxLength:"100"`
	Auth   string `json:"auth" maxLength:"100"`
}

// SkipPush says that an open tab has told the person of an item.
type SkipPush struct {
	Body struct {
		ItemID string `json:"itemId" maxLength:"100"`
	}
}

// HostControl asks the app that shows a conversation to carry out an intent.
type HostControl struct {
	Decision IntentDecision `json:"decision"`
}

// ControlOutcome is what the app made of that.
type ControlOutcome struct {
	Ran bool   `json:"ran"`
	Say string `json:"say,omitempty" maxLength:"500" doc:"For the model."`
}

// AnswerControl reports a ControlOutcome.
type AnswerControl struct {
	ControlID string `path:"controlId"`
	Body      ControlOutcome
}
