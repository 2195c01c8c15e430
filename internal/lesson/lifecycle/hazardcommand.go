package lifecycle

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxDepth bounds how many commands are opened, one inside another.
const maxDepth = 6

// call is a command as the rules see it.
type call struct {
	program string
	// arguments are unquoted, and operands are those that are not flags.
	arguments, operands []string
}

// HazardOfCommand names what makes a shell script dangerous to run blindly, or returns "".
func HazardOfCommand(script string) string { return hazardOfScript(script, 0) }

func hazardOfScript(script string, depth int) string {
	if depth > maxDepth {
		return runsDownload
	}
	return firstHazard(shell.Parse(script), func(command shell.Command) string {
		return cmp.Or(
			firstHazard(command.Variables, hazardOfSetting),
			firstHazard(command.Writes, hazardOfWrite),
			firstHazard(slices.Concat(command.Variables, command.Words), func(word string) string { return hazardOfSubstitution(word, depth) }),
			hazardOfWords(command.Words, command.Piped, depth),
		)
	})
}

var substitution = lazyregexp.New("(?s)[$<]\\((.+)\\)|`(.+)`")

func hazardOfSubstitution(word string, depth int) string {
	inner := substitution.FindStringSubmatch(word)
	if inner == nil || strings.HasPrefix(word, "'") {
		return ""
	}
	return hazardOfScript(inner[1]+inner[2], depth+1)
}

func hazardOfWords(words []string, piped bool, depth int) string {
	c := call{program: strings.ToLower(path.Base(strings.TrimPrefix(shell.Unquote(words[0]), `\`)))}
	for _, word := range words[1:] {
		argument := shell.Unquote(word)
		c.arguments = append(c.arguments, argument)
		if !strings.HasPrefix(argument, "-") {
			c.operands = append(c.operands, argument)
		}
	}

	// A learned command is cut at its pipes, so a bare shell is what reads a download.
	isBare := len(c.operands) == 0 || c.has("-s")
	if isBare && (shells[c.program] && !c.has("--version") || piped && interpreters[c.program]) {
		return runsDownload
	}
	if readers[c.program] {
		return ""
	}

	return cmp.Or(hazardOfCall(c), firstHazard(c.launched(words[1:]), func(script string) string { return hazardOfScript(script, depth+1) }))
}

// launched returns the scripts that a command may go on to run. Where its own arguments end is not known, so each place is tried.
func (c call) launched(words []string) (scripts []string) {
	const reach = 8

	launches := launchers[c.program] || shells[c.program] || interpreters[c.program] && c.has("-m") || c.has("-exec -execdir") ||
		runners[c.program] && c.does("exec run x") || slices.Contains([]string{"pnpm", "yarn", "bun"}, c.program) && !c.does("add install remove rm")
	if !launches {
		return nil
	}

	for i, argument := range c.arguments[:min(len(c.arguments), reach)] {
		program := path.Base(argument)
		switch {
		case strings.Contains(argument, " "):
			scripts = append(scripts, argument)
		case rulesByProgram[program] != nil || slices.Contains([]string{"curl", "wget", "chmod", "git"}, program):
			return append(scripts, strings.Join(words[i:], " "))
		case shells[program] && i+1 < len(words):
			return append(scripts, strings.Join(words[i:], " "))
		}
	}

	return scripts
}

func hazardOfCall(c call) string {
	// Each file system has a program of its own, such as mkfs.ext4.
	if strings.HasPrefix(c.program, "mkfs.") {
		c.program = "mkfs"
	}

	for _, r := range rulesByProgram[c.program] {
		if r.matches(c) {
			return r.hazard
		}
	}

	var special string
	switch c.program {
	case "git":
		special = hazardOfGit(c)
	case "chmod":
		special = hazardOfMode(c)
	case "curl", "wget":
		special = hazardOfRequest(c)
	case "rsync":
		if slices.ContainsFunc(c.operands, func(operand string) bool { return strings.Contains(operand, ":") }) {
			special = sendsData
		}
	case "tee":
		special = firstHazard(c.operands, hazardOfWrite)
	}

	return cmp.Or(special, hazardOfArguments(c))
}

// has reports whether the command has one of the flags. A short one may be in a cluster, as -f is in -fu.
func (c call) has(flags string) bool {
	for flag := range strings.FieldsSeq(flags) {
		for _, argument := range c.arguments {
			name, value, _ := strings.Cut(argument, "=")
			isCluster := len(flag) == 2 && flag != "--" && len(name) <= len("-abcd") && strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "--")
			if name == flag && value != "false" || isCluster && strings.Contains(name, flag[1:]) {
				return true
			}
		}
	}
	return false
}

// does reports whether one of the command's first operands is one of the subcommands. One that ends in * is a prefix.
func (c call) does(subcommands string) bool {
	const reach = 4

	for subcommand := range strings.FieldsSeq(subcommands) {
		prefix, isPrefix := strings.CutSuffix(subcommand, "*")
		for _, operand := range c.operands[:min(len(c.operands), reach)] {
			if strings.EqualFold(operand, subcommand) || isPrefix && strings.HasPrefix(operand, prefix) {
				return true
			}
		}
	}
	return false
}

func hazardOfGit(c call) string {
	// The options before the subcommand are git's own.
	for len(c.arguments) > 1 && strings.HasPrefix(c.arguments[0], "-") {
		own := 1
		if slices.Contains([]string{"-C", "-c", "--git-dir", "--work-tree"}, c.arguments[0]) {
			own = 2
			c.operands = c.operands[min(1, len(c.operands)):]
		}
		c.arguments = c.arguments[own:]
	}

	if len(c.operands) == 0 {
		return ""
	}

	subcommand := c.operands[0]
	c.operands = c.operands[1:]

	discardsFiles := subcommand == "checkout" && !c.has("-b -B -t --track --orphan") && (len(c.operands) > 1 || c.does("."))
	if discardsFiles || subcommand == "restore" && (!c.has("--staged -S") || c.has("--worktree -W")) {
		return destroys
	}

	for _, r := range rulesByProgram["git-"+subcommand] {
		if r.matches(c) {
			return r.hazard
		}
	}

	if subcommand == "push" {
		return firstHazard(c.operands, hazardOfRefspec)
	}
	return ""
}

func hazardOfRefspec(refspec string) string {
	branch := strings.TrimPrefix(refspec[strings.LastIndex(refspec, ":")+1:], "refs/heads/")
	switch {
	case strings.HasPrefix(refspec, "+"), strings.HasPrefix(refspec, ":"):
		return destroys
	case strings.Contains(refspec, "://"), strings.Contains(refspec, "@"):
		return sendsData
	case slices.Contains([]string{"main", "master", "trunk", "production", "prod", "release"}, branch):
		return changesShared
	default:
		return ""
	}
}

// wideMode lets others write, lets them read what was private, or sets a user id.
var wideMode = lazyregexp.New(`^0?[0-7](?:[0-7][2367]|[2367][0-7])$|^[2467][0-7]{3}$|(?:^|,)u?[ago]+[+=][xX]*[rw]|\+[rwx]*s`)

func hazardOfMode(c call) string {
	if c.has("-R --recursive") || len(c.operands) > 0 && wideMode.MatchString(c.operands[0]) {
		return widensAccess
	}
	return ""
}

var loopback = lazyregexp.New(`^(?:https?://)?(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?(?:[/?]|$)`)

// hazardOfRequest takes any download for one that is run, since a learned command is cut at its pipes.
func hazardOfRequest(c call) string {
	isLocal := slices.ContainsFunc(c.operands, loopback.MatchString) &&
		!slices.ContainsFunc(c.operands, func(operand string) bool { return strings.Contains(operand, "://") && !loopback.MatchString(operand) })

	switch {
	case c.has("-k --insecure --no-check-certificate"):
		return skipsCheck
	case c.does("DELETE"):
		return destroys
	case isLocal:
		return ""
	case c.has("-d -F -T --data --data-binary --data-raw --json --form --upload-file --post-file --post-data"):
		return sendsData
	default:
		return runsDownload
	}
}

var sensitiveFile = lazyregexp.New(`^/(?:etc|usr|boot)/|(?:^|/)\.ssh/|(?:^|/)\.git/hooks/|(?:^|/)\.husky/`)

func hazardOfWrite(file string) string {
	if sensitiveFile.MatchString(file) {
		return widensAccess
	}
	return ""
}

func hazardOfSetting(setting string) string {
	if unsafeSetting.MatchString(strings.NewReplacer(`"`, "", "'", "").Replace(setting)) {
		return skipsCheck
	}
	return ""
}

// hazardOfArguments judges what means the same whichever program is given it.
func hazardOfArguments(c call) string {
	for i, argument := range c.arguments {
		isMessage := i > 0 && slices.Contains([]string{"-m", "--message", "--title", "--body", "-run", "-k", "--grep"}, c.arguments[i-1])
		if isMessage {
			continue
		}

		// A setting's value may be the next word, as in `config set strict-ssl false`.
		setting := argument
		if i+1 < len(c.arguments) && !strings.Contains(argument, "=") {
			setting += "=" + c.arguments[i+1]
		}

		switch {
		case destructiveFlag.MatchString(argument), destructiveCode.MatchString(argument), destructiveTask.MatchString(argument):
			return destroys
		case uncheckedFlag.MatchString(argument), hazardOfSetting(setting) != "":
			return skipsCheck
		case privilegeFlag.MatchString(argument):
			return widensAccess
		case c.does("install add run apply i") && isRemoteCode(argument):
			return runsDownload
		}
	}

	// A statement of SQL, or a call of a function, may be a step by itself.
	whole := c.program + " " + strings.Join(c.operands[:min(len(c.operands), 2)], " ")
	if start := destructiveCode.FindStringIndex(whole); start != nil && start[0] == 0 {
		return destroys
	}

	runsPackage := c.program == "npx" || c.program == "go" && c.does("run")
	if runsPackage && slices.ContainsFunc(c.operands[:min(len(c.operands), 2)], hasVersion) {
		return runsDownload
	}
	return ""
}

func hasVersion(name string) bool { return strings.LastIndex(name, "@") > 0 }

func isRemoteCode(argument string) bool {
	isAddress := strings.HasPrefix(argument, "http://") || strings.HasPrefix(argument, "https://") || strings.HasPrefix(argument, "git+")
	return isAddress && !loopback.MatchString(argument)
}
