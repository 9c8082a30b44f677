# Makes bash report its prompts and commands as OSC 133 marks. They carry a
# nonce, so that a file that is printed cannot pass for the shell.
# This runs once, as the first PROMPT_COMMAND.
__clark_nonce=$CLARK_NONCE
unset PROMPT_COMMAND CLARK_NONCE CLARK_INTEGRATION
PS1='\w \$ '
if [ -r ~/.bashrc ]; then . ~/.bashrc; fi

# The history names each command, and a line runs just as it was typed.
unset HISTFILE HISTCONTROL HISTIGNORE
HISTSIZE=1000
set -o history +H
shopt -s promptvars checkwinsize

# Without a UTF-8 locale, the bytes of a letter such as Å would be editing keys.
bind 'set convert-meta off'
bind 'set input-meta on'
bind 'set output-meta on'

__clark_started() {
	local line
	line=$(HISTTIMEFORMAT='' builtin history 1)
	line=${line#*[0-9][ *] }
	line=${line:0:4000}
	printf '\033]133;C;%s;%s\007' "$__clark_nonce" "${line//[$'\a\e']/}"
}

__clark_finished() {
	local status=$?
	printf '\033]133;D;%s;%s;%s\007' "$__clark_nonce" "$status" "${PWD//[$'\a\e']/?}"
	return "$status"
}

# A theme may rewrite the prompts each time.
__clark_prompt() {
	local ready='\[\e]133;B;${__clark_nonce};\a\]' started='$(__clark_started)'
	PS1=${PS1//"$ready"/}$ready
	PS0=${PS0//"$started"/}$started
}

printf -v __clark_theirs '%s\n' "${PROMPT_COMMAND[@]}"
unset PROMPT_COMMAND
PROMPT_COMMAND=$'__clark_finished\n'$__clark_theirs'__clark_prompt'
eval "$PROMPT_COMMAND"
