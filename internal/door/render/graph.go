package render

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/client/wire"
)

// GraphTables declares the graph to an engine that needs a schema first, as Ladybug and Kùzu do.
const GraphTables = `CREATE NODE TABLE Agent (id STRING PRIMARY KEY);
CREATE NODE TABLE Pattern (id STRING PRIMARY KEY, type STRING, content STRING, status STRING, confidence DOUBLE);
CREATE NODE TABLE Concept (id STRING PRIMARY KEY, type STRING, content STRING, activation DOUBLE);
CREATE REL TABLE DISCOVERED (FROM Agent TO Pattern, weight DOUBLE, evidence INT64);
CREATE REL TABLE RELATES_TO (FROM Pattern TO Concept, weight DOUBLE, evidence INT64);
CREATE REL TABLE SIMILAR_TO (FROM Concept TO Concept, FROM Pattern TO Pattern, weight DOUBLE, evidence INT64);
CREATE REL TABLE LEADS_TO (FROM Concept TO Concept, weight DOUBLE, evidence INT64);
CREATE REL TABLE OCCURS_WITH (FROM Concept TO Concept, weight DOUBLE, evidence INT64);
CREATE REL TABLE FOLLOWED_BY (FROM Concept TO Concept, weight DOUBLE, evidence INT64);
`

// property is one of a node's or an edge's.
type property struct {
	Name  string `xml:"key,attr"`
	Value string `xml:",chardata"`
	// isText tells a text from a number.
	isText bool
}

func propertiesOfNode(n wire.GraphNode) []property {
	var all []property
	for _, text := range [][2]string{{"id", n.ID}, {"type", n.Type}, {"content", n.Content}, {"status", string(n.Status)}} {
		if text[1] != "" {
			all = append(all, property{Name: text[0], Value: text[1], isText: true})
		}
	}

	if n.Confidence != nil {
		all = append(all, fraction("confidence", *n.Confidence))
	}
	if n.Activation != nil {
		all = append(all, fraction("activation", *n.Activation))
	}
	return all
}

func propertiesOfEdge(e wire.GraphEdge) []property {
	return []property{fraction("weight", e.Weight), {Name: "evidence", Value: strconv.Itoa(e.Evidence)}}
}

func fraction(name string, value float64) property {
	return property{Name: name, Value: strconv.FormatFloat(value, 'f', 4, 64)}
}

// Cypher writes the statements that create a graph in an empty database, one on each line.
func Cypher(out io.Writer, g wire.Graph) error {
	w := bufio.NewWriter(out)
	for _, n := range g.Nodes {
		fmt.Fprintf(w, "CREATE (:%s %s);\n", cypherName(n.Label), cypherMap(propertiesOfNode(n)))
	}

	for _, e := range g.Edges {
		fmt.Fprintf(w, "MATCH (a:%s {id: %s}), (b:%s {id: %s}) CREATE (a)-[:%s %s]->(b);\n",
			cypherName(e.From.Label), cypherText(e.From.ID), cypherName(e.To.Label), cypherText(e.To.ID), cypherName(e.Type), cypherMap(propertiesOfEdge(e)))
	}
	return w.Flush()
}

func cypherMap(properties []property) string {
	var pairs []string
	for _, p := range properties {
		if p.isText {
			p.Value = cypherText(p.Value)
		}
		pairs = append(pairs, p.Name+": "+p.Value)
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// cypherName keeps only what a label may have without quotes.
func cypherName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return r
		}
		return '_'
	}, name)
}

// cypherText quotes a text. It stays on one line, and cannot redraw a terminal.
func cypherText(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '\'' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control):
			fmt.Fprintf(&quoted, `\u%04X`, r)
		default:
			quoted.WriteRune(r)
		}
	}

	return "'" + quoted.String() + "'"
}

type graphML struct {
	XMLName xml.Name     `xml:"http://graphml.graphdrawing.org/xmlns graphml"`
	Keys    []graphMLKey `xml:"key"`
	Graph   struct {
		Direction string        `xml:"edgedefault,attr"`
		Nodes     []graphMLItem `xml:"node"`
		Edges     []graphMLItem `xml:"edge"`
	} `xml:"graph"`
}

type graphMLKey struct {
	ID   string `xml:"id,attr"`
	For  string `xml:"for,attr"`
	Name string `xml:"attr.name,attr"`
	Type string `xml:"attr.type,attr"`
}

type graphMLItem struct {
	ID     string     `xml:"id,attr"`
	Source string     `xml:"source,attr,omitempty"`
	Target string     `xml:"target,attr,omitempty"`
	Data   []property `xml:"data"`
}

var graphMLKeys = []graphMLKey{
	{"labels", "node", "labels", "string"}, {"id", "node", "id", "string"}, {"type", "node", "type", "string"}, {"content", "node", "content", "string"},
	{"status", "node", "status", "string"}, {"confidence", "node", "confidence", "double"}, {"activation", "node", "activation", "double"},
	{"label", "edge", "label", "string"}, {"weight", "edge", "weight", "double"}, {"evidence", "edge", "evidence", "long"},
}

// GraphML writes a graph for tools such as Gephi and NetworkX.
func GraphML(out io.Writer, g wire.Graph) error {
	document := graphML{Keys: graphMLKeys}
	document.Graph.Direction = "directed"

	// GraphML's own ids may not have spaces.
	ids := map[wire.NodeKey]string{}
	for i, n := range g.Nodes {
		ids[n.NodeKey] = fmt.Sprint("n", i)
		data := append([]property{{Name: "labels", Value: n.Label}}, propertiesOfNode(n)...)
		document.Graph.Nodes = append(document.Graph.Nodes, graphMLItem{ID: ids[n.NodeKey], Data: data})
	}

	for i, e := range g.Edges {
		data := append([]property{{Name: "label", Value: e.Type}}, propertiesOfEdge(e)...)
		document.Graph.Edges = append(document.Graph.Edges, graphMLItem{ID: fmt.Sprint("e", i), Source: ids[e.From], Target: ids[e.To], Data: data})
	}

	text, err := xml.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, text)
	return err
}
