package wire

import "time"

// CodeSecretUnknown refuses a command that names a secret which is not stored.
const CodeSecretUnknown Code = "SECRET_UNKNOWN"

// Secret is a value that a command can be given as a variable. The value is never shown.
type Secret struct {
	Name      string    `json:"name"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// Secrets are all of a person's secrets, by name.
type Secrets struct {
	Secrets []Secret `json:"secrets"`
}

// SecretRef names a secret in a request's path.
type SecretRef struct {
	Name string `path:"secretName" maxLength:"100" doc:"The name of an environment variable."`
}

// PutSecret stores a secret, or replaces its value.
type PutSecret struct {
	SecretRef
	Body struct {
		Value string `json:"value" minLength:"4" maxLength:"16384"`
	}
}

// AllowedHost is a host that a person's sandbox may reach. Its git token is never shown.
type AllowedHost struct {
	HostID      string    `json:"hostId"`
	Host        string    `json:"host"`
	HasGitToken bool      `json:"hasGitToken"`
	GitOrigin   string    `json:"gitOrigin,omitempty" doc:"The only origin that the token goes to."`
	GitUser     string    `json:"gitUser,omitempty"`
	CreatedAt   time.Time `json:"createdAt"`
}

// AllowedHosts are all the hosts that a person's sandbox may reach, by name.
type AllowedHosts struct {
	Hosts []AllowedHost `json:"hosts"`
}

// HostForm is an allowed host as a person enters it.
type HostForm struct {
	Host     string  `json:"host" minLength:"1" maxLength:"500" doc:"HOST (ports 80 and 443), HOST:PORT, *.DOMAIN, or a URL. A git token goes over https unless this starts with http://."`
	GitToken *string `json:"gitToken,omitempty" maxLength:"4000" doc:"Absent keeps the stored token and user name. Empty removes them."`
	GitUser  string  `json:"gitUser,omitempty" maxLength:"200" doc:"The user name that goes with the token, if the host wants one."`
}

// AllowHost allows a host, or changes the git token of one that is allowed.
type AllowHost struct {
	Body HostForm
}

// HostRef names an allowed host in a request's path.
type HostRef struct {
	HostID string `path:"hostId"`
}
