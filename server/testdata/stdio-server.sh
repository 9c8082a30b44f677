# An MCP server in nothing but bash, so that it runs in any sandbox. It holds the lock
# on "running" for as long as it lives.
exec 9>running && flock 9
echo "a banner, which is no message"
calls=0
while read -r line; do
	[[ $line =~ \"id\":([0-9]+) ]] && id=${BASH_REMATCH[1]} || continue
	if [[ $WITHOUT_HANDSHAKE && $line == *'"initialize"'* ]]; then
		echo '{"jsonrpc":"2.0","id":'"$id"',"error":{"code":-32601,"message":"no such method"}}' && continue
	fi
	case $line in
	*server/discover*) result='{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}' ;;
	*'"initialize"'*) result='{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"bash","version":"1"}}' ;;
	*tools/list*) result='{"tools":[null,{"name":"count","inputSchema":{"type":"object"}},{"name":"crash"},{"name":"flood"},{"name":"odd"}]}' ;;
	*'"count"'*) result='{"content":[{"type":"text","text":"call '$((++calls))' with '"$TOKEN"' of '${#TOKEN}'"}]}' ;;
	*'"odd"'*) result='{"content":[null]}' ;;
	*'"flood"'*) head -c 9000000 /dev/zero ;;
	*) echo "crashed with $TOKEN" >&2 && exit 3 ;;
	esac
	printf '{"jsonrpc":"2.0","id":%s,"result":%s}\r\n' "$id" "$result"
done
