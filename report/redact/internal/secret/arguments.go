package secret

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"agentsview/report/redact/internal/plaintext"
)

// listPasswordFlags returns the flags of program whose value contains a password.
func listPasswordFlags(program string) []string {
	switch program {
	case "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mariadb", "mariadb-dump", "sshpass", "login", "mongo", "mongosh", "mongodump", "7z":
		return []string{"-p"}
	case "redis-cli":
		return []string{"-a"}
	case "sqlcmd", "zip", "unzip":
		return []string{"-P"}
	case "ssh-keygen":
		return []string{"-N", "-P"}
	case "ldapsearch", "ldapmodify", "ldapadd":
		return []string{"-w"}
	case "smbclient", "rpcclient":
		return []string{"-U", "--user"}
	case "keytool":
		return []string{"-storepass", "-keypass"}
	case "curl", "http", "wget":
		return []string{"-u", "-U", "-a", "--user", "--proxy-user", "--auth"}
	}
	return nil
}

// findFlagValues finds passwords identified by a flag of a known program or by a keyword, such as IDENTIFIED BY.
func (m *masker) findFlagValues() {
	const maxArguments = 16
	var program, previous, beforePrevious string
	distance := 0
	for run := range scanRuns(m.text, isVisibleByte) {
		word := m.text[run.from:run.to]
		distance++
		name := trimOpeners(word, "`$(\"'")
		if strings.HasPrefix(name, "/") && strings.Contains(name, "bin/") {
			name = path.Base(name)
		}
		m.findOraclePassword(run)
		if listPasswordFlags(name) != nil || name == "htpasswd" {
			program = name
			distance = 0
		}
		if distance > maxArguments || plaintext.EqualsAny(word, "&&", "|", ";", "ssh") {
			program = ""
		}
		if program != "" && word[0] == '-' {
			m.findFlagValue(program, word, run.from)
		}
		isBasic := strings.EqualFold(previous, "basic") && isUserAndPassword(parseUnquotedValue(word))
		isSQL := strings.EqualFold(previous, "by") && word[0] == '\'' && plaintext.HasAnySuffix(strings.TrimSpace(m.text[:run.from-len("by ")]), "IDENTIFIED", "identified")
		isSQLPassword := previous == "PASSWORD" && word[0] == '\''
		isAfterAddress := previous == "/" && strings.Contains(beforePrevious, "@")
		isRecoveryCode := previous == "code:" && strings.EqualFold(beforePrevious, "recovery")
		expectsPassword := isAfterAddress || isRecoveryCode || program == "htpasswd"
		isLogin := expectsPassword && isPasswordLike(word)
		if isBasic || isSQL || isSQLPassword || isLogin {
			m.addValue(m.parseValue(run.from))
		}
		beforePrevious = previous
		previous = word
	}
}

// trimOpeners is strings.TrimLeft for punctuation. It returns early for the usual word, which starts with a letter.
func trimOpeners(word, openers string) string {
	if isWordByte(word[0]) {
		return word
	}
	return strings.TrimLeft(word, openers)
}

func (m *masker) findFlagValue(program, word string, from int) {
	flag := plaintext.Truncate(word, len("-p"))
	name, _, _ := strings.Cut(word, "=")
	if slices.Contains(listPasswordFlags(program), name) {
		flag = name
	}
	// With a separate -p, mysql prompts for the password and the next argument is the database.
	prompts := word == "-p" && plaintext.HasAnyPrefix(program, "mysql", "mariadb")
	if !slices.Contains(listPasswordFlags(program), flag) {
		return
	}
	if strings.HasPrefix(word[len(flag):], "=") {
		from++
	}
	value := m.parseValue(from + len(flag))
	if slices.Contains(listPasswordFlags(program), "--user") {
		separator := ":"
		if strings.HasSuffix(program, "client") {
			separator = "%"
		}
		user, password, _ := strings.Cut(value.text, separator)
		value.from += len(user) + 1
		value.text = password
	}
	isDatabase := prompts && !isPasswordLike(value.text)
	if !isDatabase && !isPlaceholder(value.text) && value.text[0] != '-' {
		m.addValue(value)
	}
}

// findOraclePassword finds the password in user/password@service.
func (m *masker) findOraclePassword(word span) {
	login, _, hasService := strings.Cut(m.text[word.from:word.to], "@")
	if !hasService {
		return
	}
	user, password, _ := strings.Cut(login, "/")
	isLogin := consistsOf(strings.TrimLeft(user, "`"), isNameByte) && !strings.Contains(password, "/")
	// Package names, as in owner/name2@v1, are lower case.
	hasUpperCase := password != strings.ToLower(password)
	if isLogin && hasUpperCase && hasPasswordShape(password) {
		m.addSecret(word.from+len(user)+1, len(password))
	}
}

func isUserAndPassword(encoded string) bool {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	return err == nil && strings.Contains(string(decoded), ":") && plaintext.IsNormalizedASCII(string(decoded))
}

// findPositionalPasswords finds passwords without a name or flag, by the preceding words or by isLeetPassword.
func (m *masker) findPositionalPasswords() {
	const historySize = 6
	before := make([]string, 0, historySize) // at most historySize preceding words, without their opening punctuation
	for run := range scanRuns(m.text, isVisibleByte) {
		word := m.text[run.from:run.to]
		isLeet := countDigits(word) > 0 && isLeetPassword(parseUnquotedValue(word))
		if isLeet || m.isPasswordPosition(before, run) {
			m.addValue(m.parseValue(run.from))
		}
		if len(before) == historySize {
			before = slices.Delete(before, 0, 1)
		}
		before = append(before, trimOpeners(word, "`$(\"'*"))
	}
}

func (m *masker) isPasswordPosition(before []string, word span) bool {
	const minCodeLength = 6
	wordBefore := func(n int) string {
		if n > len(before) {
			return ""
		}
		return before[len(before)-n]
	}
	isQuoted := strings.ContainsAny(m.text[word.from:word.from+1], `"'`)
	isPrinted := wordBefore(1) == "echo" || wordBefore(1) == "printf" || wordBefore(2)+wordBefore(1) == "echo-n"
	var hasPasswordContext bool
	switch {
	case isPrinted:
		isOption := m.text[word.from] == '-'
		return !isOption && m.isPipedToPasswordPrompt(word.to) && !isPlaceholder(m.parseValue(word.from).text)
	case wordBefore(1) == "passphrase" && isQuoted:
		return !isPlaceholder(m.parseValue(word.from).text)
	case wordBefore(1) == "/":
		hasPasswordContext = isCommonUsername(wordBefore(2))
	case wordBefore(4) == "htpasswd":
		hasPasswordContext = strings.Contains(wordBefore(3), "b")
	case wordBefore(1) == "is" || wordBefore(1) == "code:":
		hasPasswordContext = isSecretCode(wordBefore(3), wordBefore(2)) || isSecretCode(wordBefore(2), wordBefore(1))
		code := parseUnquotedValue(m.text[word.from:word.to])
		return hasPasswordContext && len(code) >= minCodeLength && countDigits(code) > 0
	default:
		// The second element of a tuple, as in auth=("bob", "X").
		hasPasswordContext = isQuoted && strings.HasSuffix(wordBefore(1), ",") && strings.Contains(strings.ToLower(wordBefore(1)), "auth")
	}
	return hasPasswordContext && isPasswordLike(m.parseValue(word.from).text)
}

func (m *masker) isPipedToPasswordPrompt(from int) bool {
	line, _, _ := strings.Cut(plaintext.Truncate(m.text[from:], maxLookahead), "\n")
	_, reader, isPiped := strings.Cut(line, "|")
	return isPiped && plaintext.ContainsAnySubstring(reader, "-stdin", "chpasswd", "--with-token", "-S", "passphrase")
}

func isCommonUsername(word string) bool {
	name := strings.ToLower(strings.Trim(word, "`*\"'"))
	isDefaultAccount := plaintext.EqualsAny(name, "admin", "administrator", "root", "user", "postgres", "demo", "test", "guest")
	return isDefaultAccount || strings.Contains(word, "@")
}

func isSecretCode(kind, noun string) bool {
	isCode := strings.TrimSuffix(noun, ":") == "code"
	return isCode && plaintext.EqualsAny(strings.ToLower(kind), "recovery", "backup", "verification", "access", "one-time", "2fa", "mfa")
}

// isLeetPassword reports whether word has the form that complexity rules produce: mixed case, a digit
// substituted for a letter, and an interior symbol.
func isLeetPassword(word string) bool {
	const minLength, maxLength = 8, 32
	isPasswordByte := func(b byte) bool { return isWordByte(b) || strings.IndexByte("!&$%^#@", b) >= 0 }
	if len(word) < minLength || len(word) > maxLength || !isWordByte(word[0]) || !consistsOf(word, isPasswordByte) {
		return false
	}
	hasSymbolInside := strings.ContainsAny(strings.TrimRight(word, "!"), "!&^")
	hasBothCases := word != strings.ToLower(word) && word != strings.ToUpper(word)
	return hasSymbolInside && hasBothCases && !strings.Contains(word, "&&") && hasDigitBetweenLetters(word)
}

func hasDigitBetweenLetters(word string) bool {
	for i := 1; i+1 < len(word); i++ {
		if isLetterByte(word[i-1]) && isDigit(word[i]) && isLowerByte(word[i+1]) {
			return true
		}
	}
	return false
}
