// Package document reads the text of plain, Markdown, HTML, PDF and DOCX files. It gives headings as
// Markdown does, with a blank line between paragraphs. Start at [Text].
//
// A view retracts a row by reading its document again, so a result or a refusal depends on nothing but
// the bytes and the extension: every limit is a size or a count. For the same reason, a change to the
// text that a document gives, be it by a newer library, is a change to the stored format.
package document
