package correction

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxSentence bounds a preference. A longer sentence explains one task.
const maxSentence = 200

// orders are the verbs with which people tell an agent how to work.
const orders = `add|amend|apply|ask|avoid|branch|build|bump|call|change|check|clean|commit|confirm|create|delete|deploy|disable|do|document|drop|edit|` +
	`fetch|fill|fix|follow|force|format|generate|hard-?code|ignore|import|include|install|keep|leave|lint|log|make|mention|merge|mock|modify|name|open|` +
	`pass|pin|prefer|prefix|publish|pull|push|put|read|rebase|remove|rename|reply|respond|return|run|set|show|sign|skip|squash|stage|start|tell|test|` +
	`touch|update|use|validate|verify|wait|wrap|write`

var (
	sentenceEnd = lazyregexp.New(`[.!?]+(?:\s+|$)|\n+`)
	// opening is what people say before they come to the point.
	opening = lazyregexp.New(`(?i)^(?:(?:no+|nope|stop|wait|hey|hm+|oh|ok(?:ay)?|actually|please|and|also|but|note|remember|fyi|btw|again)\b[\s,:;!—–-]*)+`)

	// standing is the wording of a preference that outlasts its task. "Always" and "never" count only before a verb
	// that gives an order, since "never seen that" and "always fails" describe a bug.
	standing = lazyregexp.New(`(?i)(?:^|[;—–] )(?:(?:you|we) (?:should |must )?)?(?:always|never|don'?t ever|do not ever) (?:` + orders + `)\b|` +
		`^(?:from now on|going forward|in (?:the )?future|in this (?:repo|project|codebase)\w*|this (?:repo|project|codebase)\w* (?:uses|is managed))\b|` +
		`\b(?:from now on|wherever (?:we can|possible)|as a rule)\W*$`)
	// custom is the wording of how things are done, which is a preference only if it is about the step at hand.
	custom = lazyregexp.New(`(?i)(?:^|[,;:—–-] |because )(?:we|i) (?:only |don'?t |do not |never )?(?:use|prefer|run)\b|` +
		`\b(?:in|for) this (?:repo|project|codebase)|\b(?:use|run) .* here\W*$`)
	// contrast names one thing to use and another not to.
	contrast = lazyregexp.New(`(?i)\b(?:use|run|prefer)\b.*\b(?:not|instead of|rather than|over)\b|\b(?:don'?t|do not) (?:use|run)\b.*\b(?:use|run)\b`)

	// passing marks a remark about one task, or one that names its own end.
	passing = lazyregexp.New(`(?i)\b(?:for now|this time|right now|today|yet|for the moment|just this|this once|never ?mind|tonight|tomorrow|` +
		`until|till|for the (?:time being|rest of|next|demo)|temporarily|while (?:i|we|the|it)|this (?:week|month|sprint|session|morning|afternoon)|` +
		`(?:this|that|these|those) (?:one|branch|pr|commit|change|file|function|test|task|case|step|run|ticket|issue)s?)\b`)
	// pointing marks a sentence that means nothing without the step that it was said of.
	pointing = lazyregexp.New(`(?i)\b(?:do|run|use|touch|try) (?:that|this|it|those|them)\b`)
)

// preference is a sentence in which a user says how things are to be done.
type preference struct {
	text string
	// selfEvident is set if its wording alone shows that it stands. Any other must name a command of the step that it corrects.
	selfEvident bool
	// contrasts is set if it stands only as a choice between two programs.
	contrasts bool
	// needsStep is set if it speaks of "that".
	needsStep bool
}

// preferenceIn returns the first sentence of a remark that may be a standing preference.
func preferenceIn(remark string) (preference, bool) {
	remark = strings.ReplaceAll(remark, "’", "'")
	for start := 0; start < len(remark); {
		end := len(remark)
		next := len(remark)
		if at := sentenceEnd.FindStringIndex(remark[start:]); at != nil {
			end, next = start+at[0], start+at[1]
		}

		sentence := opening.ReplaceAllString(strings.TrimSpace(remark[start:end]), "")
		isQuestion := strings.Contains(remark[end:next], "?")
		start = next
		if isQuestion || len(sentence) > maxSentence || passing.MatchString(sentence) {
			continue
		}

		p := preference{text: sentence, selfEvident: standing.MatchString(sentence), needsStep: pointing.MatchString(sentence)}
		isCustom := custom.MatchString(sentence)
		p.contrasts = !p.selfEvident && !isCustom && contrast.MatchString(sentence)
		if p.selfEvident || isCustom || p.contrasts {
			return p, true
		}
	}

	return preference{}, false
}

var (
	wanted   = lazyregexp.New("(?i)\\b(?:uses?|using|run|prefer|managed (?:by|with))\\s+(?:the\\s+)?(?:`([^`]+)`|([\\w./@:-]*\\w))")
	negation = lazyregexp.New(`(?i)(?:n't|not|never|ever|stop)\s+$`)
	// rejection introduces what is not wanted.
	rejection = lazyregexp.New(`(?i)\b(?:not|never|don'?t|instead of|rather than|over|no)\b`)
)

// wants returns the program or command that a preference asks for, if it names one.
func (p preference) wants() string {
	for _, at := range wanted.FindAllStringSubmatchIndex(p.text, -1) {
		if negation.MatchString(p.text[:at[0]]) {
			continue
		}
		if at[2] >= 0 {
			return p.text[at[2]:at[3]]
		}
		return p.text[at[4]:at[5]]
	}
	return ""
}

// rejected returns the words with which a preference names what it does not want, up to the next clause.
func (p preference) rejected() []string {
	at := rejection.FindStringIndex(p.text)
	if at == nil {
		return nil
	}

	clause := p.text[at[1]:]
	if end := endOfClause.FindStringIndex(clause); end != nil {
		clause = clause[:end[0]]
	}

	var words []string
	for word := range strings.FieldsSeq(strings.ToLower(clause)) {
		words = append(words, strings.Trim(word, "`'\".:!()"))
	}
	return words
}

var (
	endOfClause = lazyregexp.New(`[,;—–]| - | (?:because|since|as it|and|but|use) `)
	// filler is a word that says nothing about which calls are meant.
	filler = lazyregexp.New(`^(?:|use|using|run|running|call|do|ever|the|a|to|with|on|in|for|it|that|this|those|them|here|again|yourself|directly|anymore|please|` +
		`repo|repository|project|codebase|command|flag|from|now|plain|bare|just|anything)$`)
)

// rejects reports whether a preference names a word among what it does not want.
func (p preference) rejects(word string) bool {
	return slices.Contains(p.rejected(), strings.ToLower(word))
}

// rejectsOnly reports whether all that a preference rules out is in a command's words. "Never commit the lock file" is not about `git commit`.
func (p preference) rejectsOnly(words []string) bool {
	command := strings.ToLower(strings.Join(words, " "))
	return !slices.ContainsFunc(p.rejected(), func(word string) bool {
		return !filler.MatchString(word) && !feature.HasWord(command, word) && !feature.HasWord(command, "--"+word)
	})
}

// objection is how a prompt begins when it corrects what the agent has just done.
var objection = lazyregexp.New(`(?i)^(?:no+[,.!]|nope|stop\b|wait\b|don'?t\b|do not\b|never\b|always\b|from now on|going forward|please (?:don'?t|do not|never|always|stop)|` +
	`we (?:use|don'?t|do not|never|always|should always)|use \S+,? (?:not|instead of)|that'?s (?:wrong|not)|i (?:told you|said|didn'?t (?:ask|say))|why did you|undo\b|revert (?:that|it)\b)`)

// Objects reports whether a prompt begins as a correction of the turn before it does.
func Objects(prompt string) bool {
	prompt = strings.ReplaceAll(strings.TrimSpace(prompt), "’", "'")
	return objection.MatchString(prompt) && !strings.HasPrefix(strings.ToLower(prompt), "never mind")
}

// endOfName is what can follow the name of a program in a preference.
var endOfName = lazyregexp.New("(?i)^`?(?:\\s*$|\\s*[,;:—–(-]| (?:here|not|instead|rather|over|for|to|in|and|now|only|from now)\\b)")
