package secret

import (
	"slices"
	"strings"
	"time"

	"agentsview/report/redact/internal/plaintext"
)

var (
	// placeholderWords are values that are never secrets: type names, booleans and status words.
	placeholderWords = []string{
		"true", "false", "null", "nil", "none", "undefined", "yes", "no", "on", "off", "string", "str", "int", "bool",
		"boolean", "number", "any", "text", "bytes", "secretstr", "required", "optional", "missing", "invalid", "expired",
		"empty", "unset", "set", "ok", "valid", "incorrect", "wrong", "correct", "changed", "unchanged", "updated",
		"rotated", "reset", "hidden", "redacted", "masked", "todo", "tbd", "n/a", "await", "new", "include", "omit",
		"same-origin", "inherit", "read", "write", "bearer", "basic", "enabled", "disabled", "failed", "done", "value",
	}
	proseWords = []string{
		"flag", "flags", "option", "options", "argument", "parameter", "switch", "is", "was", "and", "or", "to", "in", "on",
		"for", "with", "when", "if", "as", "instead", "now", "from", "that", "which", "but", "has", "can", "should", "must",
		"will", "does", "support", "value", "the", "a", "an", "so", "via", "not", "only", "work", "works", "mandatory",
		"overrides", "takes", "accepts", "sets", "needs", "by", "at", "too", "here", "also", "still", "are",
	}
	technicalPrefixes = []string{
		"sha", "hs256", "hs512", "rs256", "es256", "aes", "rsa", "ed25519", "x25519", "x509", "base64", "base32", "utf",
		"oauth", "argon2", "pbkdf2", "uint", "int32", "int64", "float", "http", "ipv", "uuid", "varchar", "gpt-", "claude-",
		"python", "ctrl+", "cmd+", "alt+", "/", "~/", "./", "../", "--", "#",
	}
)

// A candidate is a word or a quoted string that may be a secret.
type candidate struct {
	text     string
	from     int
	quoted   bool
	endsLine bool
	nextLine bool // a newline separates the value from its name
}

// parseValue returns the first value at or after from. It skips whitespace, asterisks and an opening code fence.
func (m *masker) parseValue(from int) candidate {
	lookahead := plaintext.Truncate(m.text[from:], maxLookahead)
	rest := strings.TrimLeft(lookahead, " \t\r\n*")
	fenced, found := strings.CutPrefix(rest, "```")
	if found {
		language := countLeading(fenced, isLowerByte)
		if strings.HasPrefix(fenced[language:], "\n") {
			fenced = fenced[language:]
		}
		rest = strings.TrimLeft(fenced, " \r\n")
	}
	block := countLeading(rest, func(b byte) bool { return b == '|' || b == '>' || b == '-' })
	if block > 0 && strings.HasPrefix(rest[block:], "\n") {
		rest = strings.TrimLeft(rest[block:], " \n")
	}
	if plaintext.HasAnyPrefix(rest, `["`, "['", `("`, "('", `b"`, "b'", `r"`, "(`") {
		rest = rest[1:]
	}
	data, found := strings.CutPrefix(rest, "<![CDATA[")
	if found {
		return candidate{text: cutAtQuote(data, "]]>"), from: from + len(lookahead) - len(data), quoted: true}
	}
	skipped := lookahead[:len(lookahead)-len(rest)]
	value := candidate{from: from + len(skipped), nextLine: strings.Contains(skipped, "\n")}
	for _, quote := range []string{`"""`, `\"`, `"`, "'", "`", "“"} {
		inside, found := strings.CutPrefix(rest, quote)
		if found {
			value.from += len(quote)
			value.text = cutAtQuote(inside, strings.Replace(quote, "“", "”", 1))
			value.quoted = true
			return value
		}
	}
	value.text = parseUnquotedValue(rest)
	after := strings.TrimLeft(rest[len(value.text):], " \r*")
	value.endsLine = after == "" || after[0] == '\n' || after[0] == '#'
	return value
}

func cutAtQuote(inside, quote string) string {
	for i := 0; i < len(inside); i++ {
		if inside[i] == '\n' || strings.HasPrefix(inside[i:], quote) {
			return inside[:i]
		}
		if inside[i] == '\\' {
			i++
		}
	}
	return inside
}

func parseUnquotedValue(rest string) string {
	word := rest[:countLeading(rest, isURLByte)]
	for _, end := range []string{"</", `\n`, "，", "。"} {
		word, _, _ = strings.Cut(word, end)
	}
	// Stop at the next name=value pair of a query or connection string.
	for i := range len(word) {
		if word[i] == '&' || word[i] == ';' {
			next := word[i+1:]
			if strings.HasPrefix(next[countLeading(next, isNameByte):], "=") {
				return word[:i]
			}
		}
	}
	return strings.TrimRight(word, `.,;?)}'\*|`)
}

// isAssignedSecret reports whether v is a secret when operator assigns it to name. gap is the text between
// name and operator.
func (v candidate) isAssignedSecret(name secretName, operator, gap string) bool {
	if isPlaceholder(v.text) || v.isName() {
		return false
	}
	if v.hasSecretFormat(name) {
		return true
	}
	if name.level == maybeSecret || v.nextLine {
		isShortName := plaintext.EqualsAny(strings.ToLower(name.text), "pass", "pwd", "pw")
		isShellAssignment := operator == "=" && gap == ""
		isAssigned := isShellAssignment || v.quoted
		return isShortName && isAssigned && operator != "," && !v.nextLine && !strings.HasPrefix(v.text, "/")
	}
	if v.quoted {
		return operator != "," && operator != "|"
	}
	isVariable := name.text == strings.ToUpper(name.text)
	switch operator {
	case "=":
		isSetting := v.endsLine && name.level == passwordSecret
		isPlainAssignment := gap == "" || isSetting
		// In login(password=password) the value is a variable.
		isLiteral := isPlainAssignment && !strings.EqualFold(v.text, name.text) && !strings.HasSuffix(strings.ToLower(name.text), "_"+v.text)
		isSecretVariable := strings.Contains(v.text, "_") && classifyName(v.text) != notSecret
		// In a shell assignment, a dot or upper case does not indicate a member or constant.
		isShellWord := isVariable && gap == "" && !strings.ContainsAny(v.text, "([") && !plaintext.HasAnyPrefix(v.text, "settings.", "config.", "env.")
		isUnquotedLiteral := (isVariable || isLiteral) && !isCodeExpression(v.text)
		return !isSecretVariable && (isShellWord || isUnquotedLiteral)
	case ">":
		return gap == ""
	case ":", "：":
		isSetting := name.level == passwordSecret || strings.Contains(name.text, "_")
		return isSetting && v.endsLine && !isCodeExpression(v.text) && isWordByte(v.text[0])
	}
	return false
}

// isName reports whether v is another name, like password in "secrets: password: X".
func (v candidate) isName() bool {
	if v.quoted {
		return false
	}
	name, _, isAssignment := strings.Cut(v.text, "=")
	assignsSecret := isAssignment && classifyName(name) != notSecret
	return strings.HasSuffix(v.text, ":") || assignsSecret
}

func (v candidate) hasSecretFormat(name secretName) bool {
	const minDigestLength = 32
	lower := strings.ToLower(name.text)
	if strings.Contains(lower, "session") || lower == "login" {
		// A UUID here is usually an agent's session ID, not a session cookie.
		isID := consistsOf(strings.ReplaceAll(v.text, "-", ""), isHexByte) && len(v.text) != minDigestLength
		return !isID && isPasswordLike(v.text)
	}
	isLongNumber := len(v.text) >= minDigestLength && consistsOf(v.text, isHexByte)
	return isLongNumber || isPasswordLike(v.text)
}

// isSecretArgument distinguishes "--password swordfish" from "the --password flag".
func (v candidate) isSecretArgument(name secretName) bool {
	if name.level < definitelySecret || v.nextLine || isPlaceholder(v.text) {
		return false
	}
	isWord := isWordByte(v.text[0]) && !slices.Contains(proseWords, v.text)
	return v.quoted || isWord
}

// isPlaceholder reports whether text is a variable reference, a template or a dummy value.
func isPlaceholder(text string) bool {
	lower := strings.ToLower(text)
	if strings.Trim(lower, "x*.…•-") == "" || slices.Contains(placeholderWords, lower) {
		return true
	}
	variable, isVariable := strings.CutPrefix(text, "$")
	isOneCase := variable == strings.ToUpper(variable) || !strings.ContainsAny(variable, "0123456789")
	if isVariable && isOneCase && consistsOf(variable, isNameByte) {
		return true
	}
	return plaintext.HasAnyPrefix(lower, "${", "$(", "{", "<", "[", "%s", "your_", "your-", "process.env", "os.environ") || plaintext.HasAnySuffix(text, "_here", "-here")
}

// isCodeExpression reports whether text is a call, an index expression, a member access or a constant.
func isCodeExpression(text string) bool {
	head, _, _ := strings.Cut(strings.ReplaceAll(text, "[", "("), "(")
	isReference := consistsOf(head, func(b byte) bool { return isNameByte(b) || b == '.' || b == ':' })
	isCall := head != text && !strings.ContainsAny(plaintext.Truncate(head, 3), "0123456789")
	isMember := strings.Contains(head, ".") && !strings.ContainsAny(head, "0123456789")
	isConstant := strings.Contains(head, "_") && head == strings.ToUpper(head)
	hasShape := isCall || isMember || isConstant
	return isReference && hasShape
}

// isPasswordLike reports whether text has digits, symbols or rare bigrams, and is not a technical term, file
// name, date or quantity.
func isPasswordLike(text string) bool {
	const minLength = 6
	if len(text) < minLength || !consistsOf(text, isVisibleByte) || isPlaceholder(text) || isCodeExpression(text) {
		return false
	}
	lower := strings.ToLower(text)
	isTechnical := len(text) < minRandomTokenBytes && plaintext.HasAnyPrefix(lower, technicalPrefixes...)
	isFile := plaintext.HasAnySuffix(lower, ".go", ".ts", ".js", ".py", ".json", ".yaml", ".yml", ".pem", ".txt", ".md") || strings.Contains(text, "://")
	if isTechnical || isFile || startsWithDate(text) || plaintext.HasAnyPrefix(text, publicPrefixes...) {
		return false
	}
	var letters, digits, rareCount int
	for run := range scanRuns(text, isWordByte) {
		piece := text[run.from:run.to]
		pieceLetters := len(piece) - countDigits(piece)
		letters += pieceLetters
		rareCount += countRareBigrams(piece)
		// Ignore the digits of words such as v2 and JIRA-123.
		if pieceLetters > 0 && len(piece) >= 4 {
			digits += countDigits(piece)
		}
	}
	isQuantity := isDigit(text[0]) && letters <= len("days") && countLeading(text, isDigit)+letters == len(text)
	hasSymbol := strings.ContainsAny(strings.TrimSuffix(text, "!"), "!@#$%^&*") || strings.HasSuffix(text, "==")
	isRandomLetters := letters >= 10 && rareCount*2 >= letters
	isUnlikeWord := digits > 0 || hasSymbol || isRandomLetters
	return letters >= 2 && !isQuantity && isUnlikeWord
}

func startsWithDate(text string) bool {
	_, err := time.Parse(time.DateOnly, plaintext.Truncate(text, len(time.DateOnly)))
	return err == nil
}
