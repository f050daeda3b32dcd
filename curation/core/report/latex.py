"""Each figure as a LaTeX float, and a two-column document that includes every float."""

from curation.core.formats.paper_tables import latex_text
from curation.core.report.items import Figure, Report

# Beyond Latin Extended-A, pdfLaTeX needs fonts and packages that only the author can choose.
_LAST_LATIN = "\u017f"
_PUNCTUATION = "\u2013\u2014\u2018\u2019\u201c\u201d\u2026"  # dashes, quotes and dots
_PREAMBLE = r"""% Compile it in this folder with: pdflatex report
\documentclass[twocolumn]{article}
\usepackage[textwidth=6.875in,textheight=8.875in,columnsep=0.375in]{geometry}
\usepackage{booktabs,graphicx,iftex}
\ifPDFTeX
  \IfFileExists{lmodern.sty}{\usepackage[T1]{fontenc}\usepackage{lmodern}}{}
  % A character that these fonts lack is set as [?].
  \makeatletter
  \def\UTFviii@undefined@err#1{[?]}
  \def\TextSymbolUnavailable#1{[?]}
  \makeatother
\else
  \usepackage{fontspec}
  % For another script than Latin, name a font that has it: \setmainfont{Noto Serif CJK SC}
\fi
% There are only floats, so they may fill the page.
\extrafloats{100}
\setcounter{topnumber}{9}
\setcounter{totalnumber}{9}
\renewcommand{\topfraction}{1}
\renewcommand{\dbltopfraction}{1}
\renewcommand{\textfraction}{0}
"""


def figure_latex(figure: Figure) -> str:
    lines = [
        r"% Needs \usepackage{graphicx}, and \graphicspath{{the report's folder/}}",
        r"\begin{figure}",
        r"\centering",
        rf"\includegraphics[width=\linewidth]{{figures/{figure.name}.pdf}}",
        rf"\caption{{{latex_text(f'{figure.title}. {figure.note}')}}}",
        rf"\label{{fig:{figure.name}}}",
        r"\end{figure}",
    ]
    return "\n".join(lines) + "\n"


def report_latex(report: Report) -> str:
    body = [rf"\twocolumn[{{\section*{{{latex_text(report.title)}: statistics}}}}]", r"\mbox{}"]
    for items in report.sections.values():
        for item in items:
            body.append(
                rf"\input{{{'figures' if isinstance(item, Figure) else 'tables'}/{item.name}}}"
            )
    return "\n".join([_PREAMBLE, r"\begin{document}", *body, r"\end{document}", ""])


def needs_unicode_engine(latex: str) -> bool:
    return any(letter > _LAST_LATIN and letter not in _PUNCTUATION for letter in latex)
