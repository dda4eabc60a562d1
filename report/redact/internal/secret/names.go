package secret

import (
	"slices"
	"strings"

	"agentsview/report/redact/internal/plaintext"
)

var (
	secretSuffixes = []string{
		"secret", "secrets", "token", "credential", "credentials", "creds", "authorization", "cookie", "apikey",
		"secretkey", "accesskey", "privatekey",
	}
	secretKeyQualifiers = []string{
		"api", "access", "private", "secret", "account", "signing", "license", "master", "encryption", "app", "client",
		"auth", "admin", "service", "deploy",
	}
	publicKeyQualifiers = []string{
		"primary", "foreign", "sort", "cache", "partition", "public", "pub", "idempotency", "hot", "mon", "tur", "row",
		"map", "object", "translation",
	}
	// metadataSuffixes end the names of a secret's attributes, such as token_url.
	metadataSuffixes = []string{
		"file", "path", "dir", "url", "uri", "name", "id", "type", "count", "length", "limit", "ttl", "expiry", "timeout",
		"endpoint", "header", "field", "version", "algorithm", "izer", "arn", "ref", "policy", "usage",
	}
	linkingWords = []string{
		"is", "was", "are", "to", "from", "now", "be", "as", "=", "/", "-", "–", "—", "→", "->", "ist", "es", "est",
		"value", "value:", "--body", "--value",
	}
	valuePrefixes = []string{
		"bearer", "basic", "token", "digest", "apikey", "api-key", "bot", "key", "negotiate", "|", "|-", ">", ">-",
	}
)

// A sensitivity classifies a name by which of its values are masked.
type sensitivity int

const (
	notSecret        sensitivity = iota
	maybeSecret                  // key, auth, TOKEN_PROD: only a value for which isPasswordLike is true
	definitelySecret             // token, apiKey: any literal assigned to it
	passwordSecret               // password: also a plain word or a number
)

// nameClosers are the characters allowed between a name and its operator.
const nameClosers = "\"'`\\*] \t"

func classifyName(name string) sensitivity {
	lower := strings.ToLower(name)
	if lower != "" && !isLetterByte(lower[len(lower)-1]) { // TrimRight is slow, and most names end with a letter
		lower = strings.TrimRight(lower, "0123456789_-")
	}
	switch lower {
	case "pin":
		if name == "PIN" {
			return passwordSecret
		}
	case "pass", "auth", "key", "keys", "sig", "signature", "sid", "session", "bearer", "pat", "pw", "pwd", "login", "otp", "psk":
		return maybeSecret
	}
	if !plaintext.ContainsAnySubstring(lower, "pass", "pw", "secret", "token", "cred", "auth", "cookie", "key", "sess", "pat", "sig", "salt") {
		return notSecret
	}
	switch {
	case plaintext.HasAnySuffix(lower, "bypass", "compass", "surpass", "oldpwd"):
		return notSecret
	case plaintext.HasAnySuffix(lower, "password", "passwords", "passwd", "passphrase", "passcode", "pass", "pwd", "_pw"):
		return passwordSecret
	case plaintext.HasAnySuffix(lower, secretSuffixes...), plaintext.HasAnySuffix(lower, "_pat", "_auth"):
		return definitelySecret
	case strings.HasSuffix(lower, "key"):
		return classifyKeyName(name, strings.TrimRight(strings.TrimSuffix(lower, "key"), "_-"))
	case plaintext.HasAnySuffix(lower, "sessionid", "sessid", "_session", "signature", "salt"):
		return maybeSecret
	case plaintext.HasAnySuffix(lower, metadataSuffixes...):
		return notSecret
	case plaintext.ContainsAnySubstring(name, "PASSWORD_", "SECRET_"):
		return definitelySecret
	case plaintext.ContainsAnySubstring(lower, "passw", "secret", "token", "_key"):
		return maybeSecret
	}
	return notSecret
}

func classifyKeyName(name, qualifier string) sensitivity {
	switch {
	case plaintext.HasAnySuffix(qualifier, publicKeyQualifiers...):
		return notSecret
	case plaintext.HasAnySuffix(qualifier, secretKeyQualifiers...), name == strings.ToUpper(name):
		return definitelySecret
	}
	return maybeSecret
}

// findNamedValues finds the values of sensitive names, including a name nested in another value.
func (m *masker) findNamedValues() {
	for word := range scanRuns(m.text, isNameByte) {
		if word.to-word.from < len("pw") {
			continue
		}
		name := m.text[word.from:word.to]
		level := classifyName(name)
		if strings.EqualFold(name, "key") && plaintext.HasAnySuffix(strings.TrimSuffix(m.text[:word.from], " "), "API", "api", "secret", "access", "license") {
			level = definitelySecret
		}
		if level != notSecret {
			m.findValueAfter(secretName{name, level}, word.to)
			m.findValueBefore(secretName{name, level}, word.from)
		}
	}
	m.findNonEnglishNames()
}

// findNonEnglishNames finds values after Chinese, Japanese, Korean, Russian and Spanish words for password or token.
func (m *masker) findNonEnglishNames() {
	if consistsOf(m.text, func(b byte) bool { return b <= '~' }) {
		return
	}
	for _, name := range []string{"密码", "密碼", "密钥", "令牌", "パスワード", "비밀번호", "ароль", "окен", "ontraseña"} {
		end := 0
		for part := range strings.SplitAfterSeq(m.text, name) {
			end += len(part)
			m.findValueInSentence(secretName{name, maybeSecret}, end, end < len(m.text))
		}
	}
}

type secretName struct {
	text  string
	level sensitivity
}

func (m *masker) findValueAfter(name secretName, end int) {
	lookahead := plaintext.Truncate(m.text[end:], maxLookahead)
	rest := strings.TrimLeft(lookahead, nameClosers)
	gap := lookahead[:len(lookahead)-len(rest)]
	operator := parseOperator(rest, gap, name.text)
	if operator == "" {
		isFlag := strings.HasPrefix(name.text, "--") && strings.HasPrefix(gap, " ")
		isConstant := gap == ` "` && strings.Contains(name.text, "_")
		hasArgument := isFlag || isConstant
		value := m.parseValue(end)
		if hasArgument && value.isSecretArgument(name) {
			m.addValue(value)
		}
		m.findValueInSentence(name, end, strings.Contains(gap, " ") || startsWithSpace(rest))
		return
	}
	from := end + len(gap) + len(operator)
	annotation := measureTypeAnnotation(rest)
	if annotation > 0 {
		from = end + len(gap) + annotation
		operator = "="
	}
	value := m.parseValue(from)
	isEmpty := operator == "=" && gap == "" && startsWithSpace(m.text[from:]) && !value.quoted && !isPasswordLike(value.text)
	isTestResult := name.text == "PASS" && strings.HasPrefix(value.text, "Test")
	isTypeArgument := operator == ">" && !strings.Contains(lookahead, "</"+name.text)
	if isEmpty || isTestResult || isTypeArgument {
		return
	}
	isPair := operator == "," && value.text == "value"
	isLogin := operator == "=" && strings.HasPrefix(rest, "=(") && value.quoted
	if isPair || isLogin {
		after := value.from + len(value.text)
		value = m.parseValue(min(after+len(`":`), len(m.text)))
	}
	if !value.quoted && slices.Contains(valuePrefixes, strings.ToLower(value.text)) {
		next := m.parseValue(value.from + len(value.text))
		if isPasswordLike(next.text) {
			value = next
		}
	}
	if plaintext.HasAnySuffix(strings.ToLower(name.text), "cookie") {
		m.findCookieValues(value.from)
	}
	if value.isAssignedSecret(name, operator, gap) {
		m.addValue(value)
	}
	// A username may precede the password, as in "credentials: admin / X".
	if operator == ":" && name.level >= definitelySecret && !value.nextLine {
		m.findValueInSentence(name, from, true)
	}
}

// findValueBefore handles "use X as the password" and "echo X | docker login --password-stdin".
func (m *masker) findValueBefore(name secretName, start int) {
	const maxLookbehind = 80
	from := max(start-maxLookbehind, 0)
	if name.level < definitelySecret && name.text != "--password-stdin" {
		return
	}
	lookbehind := m.text[from:start]
	for link := range strings.SplitSeq(" as the , as your , is the , is your , | ", ",") {
		before, _, found := strings.Cut(lookbehind, link)
		wordStart := strings.LastIndexAny(before, " \n") + 1
		isCompleteWord := wordStart > 0 || from == 0
		isTable := link == " | " && !strings.HasPrefix(name.text, "--")
		if !found || !isCompleteWord || isTable {
			continue
		}
		value := m.parseValue(from + wordStart)
		if isPasswordLike(value.text) {
			m.addValue(value)
		}
	}
}

func startsWithSpace(text string) bool { return text != "" && text[0] <= ' ' }

// parseOperator returns the assignment operator or separator at the start of rest, or "". gap is the text
// between name and rest.
func parseOperator(rest, gap, name string) string {
	if strings.HasPrefix(rest, "::") {
		return ""
	}
	for _, operator := range []string{"===", "==", "=>", ":=", "?=", "=", ":", "：", "|", ">", "value="} {
		if strings.HasPrefix(rest, operator) {
			return operator
		}
	}
	isArgument := strings.ContainsAny(gap, `"'`) && strings.HasPrefix(rest, ",")
	isSetter := strings.HasPrefix(name, "set") && plaintext.HasAnyPrefix(rest, `("`, "('")
	if isArgument || isSetter {
		return rest[:1]
	}
	return ""
}

// measureTypeAnnotation returns the length of an annotation such as ": string =" at the start of rest, or 0.
func measureTypeAnnotation(rest string) int {
	const maxTypeLength = 40
	annotation, _, found := strings.Cut(plaintext.Truncate(rest, maxTypeLength), " = ")
	kind := strings.TrimPrefix(annotation, ": ")
	isOneType := !strings.ContainsAny(kind, " \n\"'") || plaintext.HasAnyPrefix(kind, "&'static") || strings.Contains(kind, " | ")
	if found && kind != annotation && isOneType && !isPasswordLike(kind) {
		return len(annotation) + len(" =")
	}
	return 0
}

// findValueInSentence searches the words after a name, as in "the password for staging is X".
func (m *masker) findValueInSentence(name secretName, from int, isSeparateWord bool) {
	const maxWords = 6
	if !isSeparateWord {
		return
	}
	from += len(m.text[from:]) - len(strings.TrimLeft(m.text[from:], "*是为は는：:"))
	if plaintext.HasAnyPrefix(m.text[from:], "`", `"`, "'") {
		from++ // skip the closing quote of the name
	}
	introduced := true
	previous := ""
	for index := range maxWords {
		value := m.parseValue(from)
		if value.text == "" {
			return
		}
		isStated := name.level == passwordSecret && plaintext.EqualsAny(previous, "is", "was", "=")
		isLiteral := value.quoted || len(value.text) >= 4 && consistsOf(value.text, isDigit)
		isStatedLiteral := isStated && isLiteral && !isPlaceholder(value.text) && !isStatusPhrase(value.text)
		isPublic := isPasswordNoun(name.text) && isPublicIdentifier(value.text) && !consistsOf(value.text, isHexByte)
		isStatedDirectly := isStated && index == 1 // as in "the password is X"
		isIntroduced := introduced && value.hasSecretFormat(name) && !value.isName() && (isStatedDirectly || !isPublic)
		if isStatedLiteral || isIntroduced {
			m.addValue(value)
		}
		previous = value.text
		from = value.from + len(value.text)
		endsStatement := value.endsLine && !strings.HasSuffix(previous, ":")
		if value.quoted || endsStatement || plaintext.HasAnyPrefix(m.text[from:], ".", ",", ";", "?", "!") {
			return
		}
		opensValue := strings.HasSuffix(previous, ":") && !value.nextLine && !plaintext.HasAnyPrefix(previous, "user", "id", "name", "model")
		isDestination := previous == "to" && name.level == maybeSecret
		introduced = (slices.Contains(linkingWords, previous) || opensValue) && !isDestination
	}
}

// isStatusPhrase reports whether text is a validator's message, such as "too short", rather than a passphrase.
func isStatusPhrase(text string) bool {
	return plaintext.HasAnyPrefix(text, "too ", "not ") || plaintext.EqualsAny(text, "weak", "strong")
}

// findCookieValues checks each name=value pair of a Cookie header, regardless of its name.
func (m *masker) findCookieValues(from int) {
	line, _, _ := strings.Cut(plaintext.Truncate(m.text[from:], maxLookahead), "\n")
	for cookie := range strings.SplitSeq(line, ";") {
		name, rest, found := strings.Cut(cookie, "=")
		if !found || strings.ContainsAny(strings.TrimSpace(name), " :") {
			return
		}
		value := parseUnquotedValue(rest)
		if isPasswordLike(value) {
			m.addSecret(from+len(name)+1, len(value))
		}
		from += len(cookie) + 1
	}
}

// findTableColumns finds secrets in the Markdown table columns that have a sensitive heading.
func (m *masker) findTableColumns() {
	if !strings.Contains(m.text, "|") {
		return
	}
	var headings []secretName
	from := 0
	for line := range strings.Lines(m.text) {
		cells := strings.Split(line, "|")
		switch {
		case len(cells) == 1:
			headings = nil
		case headings == nil:
			for _, cell := range cells {
				name := strings.ReplaceAll(strings.Trim(cell, nameClosers+"\n"), " ", "_")
				headings = append(headings, secretName{name, classifyName(name)})
			}
		default:
			m.findSecretCells(from, cells, headings)
		}
		from += len(line)
	}
}

func (m *masker) findSecretCells(from int, cells []string, headings []secretName) {
	for i, cell := range cells[:min(len(cells), len(headings))] {
		text := strings.Trim(cell, nameClosers+"\n")
		isWord := len(text) >= 4 && isWordByte(text[0]) && !strings.Contains(text, " ") && !isPlaceholder(text)
		isPassword := headings[i].level == passwordSecret && isWord
		hasSecretFormat := headings[i].level != notSecret && isPasswordLike(text)
		if isPassword || hasSecretFormat {
			m.addSecret(from+strings.Index(cell, text), len(text))
		}
		from += len(cell) + 1
	}
}
