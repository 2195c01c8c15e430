package preference

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAQuotationBecomesASentenceOfItsOwn(t *testing.T) {
	for description, wanted := range map[string]string{
		Quote("never open a draft"):                     "Never open a draft.",
		Quote("add to AGENTS.md: prices are in cents."): "Prices are in cents.",
		Quote("note in CLAUDE.md that we use tabs"):     "We use tabs.",
		"Fill in the template.":                         "Fill in the template.",
	} {
		assert.Equal(t, wanted, AsRule(description))
	}
}
