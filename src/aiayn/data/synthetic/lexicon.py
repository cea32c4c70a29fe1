"""The words of the demo's grammar, in English, German and French."""

from typing import NamedTuple


class Noun(NamedTuple):
    en: str
    en_plural: str
    gender: str
    de: str
    de_plural: str


class Verb(NamedTuple):
    en: str
    en_third: str
    en_participle: str
    case: str  # The case of the German object.
    de: str
    de_third: str
    de_participle: str


def _rows(table: str) -> list[list[str]]:
    return [entry.split() for entry in table.replace("\n", ",").split(",") if entry.strip()]


BEINGS = [
    Noun(*row)
    for row in _rows("""
    man men m Mann Männer, woman women f Frau Frauen, child children n Kind Kinder
    girl girls n Mädchen Mädchen, teacher teachers m Lehrer Lehrer, doctor doctors m Arzt Ärzte
    king kings m König Könige, queen queens f Königin Königinnen, baker bakers m Bäcker Bäcker
    friend friends m Freund Freunde, guest guests m Gast Gäste, aunt aunts f Tante Tanten
    sister sisters f Schwester Schwestern, brother brothers m Bruder Brüder, witch witches f Hexe Hexen
    dog dogs m Hund Hunde, cat cats f Katze Katzen, horse horses n Pferd Pferde
    bird birds m Vogel Vögel, mouse mice f Maus Mäuse, sheep sheep n Schaf Schafe
    fox foxes m Fuchs Füchse, goat goats f Ziege Ziegen, rabbit rabbits n Kaninchen Kaninchen
    """)
]
THINGS = [
    Noun(*row)
    for row in _rows("""
    book books n Buch Bücher, letter letters m Brief Briefe, apple apples m Apfel Äpfel
    flower flowers f Blume Blumen, key keys m Schlüssel Schlüssel, picture pictures n Bild Bilder
    lamp lamps f Lampe Lampen, ball balls m Ball Bälle, egg eggs n Ei Eier
    bottle bottles f Flasche Flaschen, hat hats m Hut Hüte, knife knives n Messer Messer
    basket baskets m Korb Körbe, clock clocks f Uhr Uhren, gift gifts n Geschenk Geschenke
    """)
]
PLACES = [
    Noun(*row)
    for row in _rows("""
    house houses n Haus Häuser, garden gardens m Garten Gärten, school schools f Schule Schulen
    village villages n Dorf Dörfer, tower towers m Turm Türme, church churches f Kirche Kirchen
    """)
]
ON_BEINGS = [
    Verb(*row)
    for row in _rows("""
    see sees seen acc sehen sieht gesehen, hear hears heard acc hören hört gehört
    love loves loved acc lieben liebt geliebt, visit visits visited acc besuchen besucht besucht
    call calls called acc rufen ruft gerufen, know knows known acc kennen kennt gekannt
    help helps helped dat helfen hilft geholfen, thank thanks thanked dat danken dankt gedankt
    trust trusts trusted dat vertrauen vertraut vertraut
    """)
]
ON_THINGS = [
    Verb(*row)
    for row in _rows("""
    buy buys bought acc kaufen kauft gekauft, find finds found acc finden findet gefunden
    carry carries carried acc tragen trägt getragen, lose loses lost acc verlieren verliert verloren
    hide hides hidden acc verstecken versteckt versteckt, take takes taken acc nehmen nimmt genommen
    """)
]
GIVING = [
    Verb(*row)
    for row in _rows("""
    give gives given acc geben gibt gegeben, show shows shown acc zeigen zeigt gezeigt
    bring brings brought acc bringen bringt gebracht
    """)
]
ADJECTIVES = _rows("""
    small klein, big groß, old alt, new neu, good gut, beautiful schön, strange seltsam, famous berühmt
    red rot, green grün, black schwarz, white weiß, heavy schwer, clean sauber
""")
DETERMINERS = _rows("the the d, the the d, a some ein, my my mein, our our unser, this these dies")  # Singular, plural.
AUXILIARIES = _rows("has have hat haben, can can kann können, must must muss müssen, will will wird werden")
PREPOSITIONS = _rows("behind hinter, beside neben, near bei, inside in")  # All take the dative here.
ADVERBS = _rows("today heute, now jetzt, sometimes manchmal, perhaps vielleicht, luckily glücklicherweise")
CONJUNCTIONS = _rows("because weil, although obwohl, while während, if wenn")

# The French for each English word above. A noun has its gender, singular and plural; a verb its infinitive, third
# persons and participle; an adjective or determiner its masculine and feminine, singular and plural.
FRENCH = {
    english: [word.replace("_", " ") for word in french]
    for english, *french in _rows("""
    man m homme hommes, woman f femme femmes, child m enfant enfants, girl f fille filles
    teacher m professeur professeurs, doctor m médecin médecins, king m roi rois, queen f reine reines
    baker m boulanger boulangers, friend m ami amis, guest m invité invités, aunt f tante tantes
    sister f sœur sœurs, brother m frère frères, witch f sorcière sorcières, dog m chien chiens, cat m chat chats
    horse m cheval chevaux, bird m oiseau oiseaux, mouse f souris souris, sheep m mouton moutons
    fox m renard renards, goat f chèvre chèvres, rabbit m lapin lapins, book m livre livres, letter f lettre lettres
    apple f pomme pommes, flower f fleur fleurs, key f clé clés, picture m tableau tableaux, lamp f lampe lampes
    ball m ballon ballons, egg m œuf œufs, bottle f bouteille bouteilles, hat m chapeau chapeaux
    knife m couteau couteaux, basket m panier paniers, clock f pendule pendules, gift m cadeau cadeaux
    house f maison maisons, garden m jardin jardins, school f école écoles, village m village villages
    tower f tour tours, church f église églises
    see voir voit voient vu, hear entendre entend entendent entendu, love aimer aime aiment aimé
    visit fréquenter fréquente fréquentent fréquenté, call appeler appelle appellent appelé
    know connaître connaît connaissent connu, help aider aide aident aidé, trust croire croit croient cru
    thank remercier remercie remercient remercié, buy acheter achète achètent acheté
    find trouver trouve trouvent trouvé, carry porter porte portent porté, lose perdre perd perdent perdu
    hide cacher cache cachent caché, take prendre prend prennent pris, give donner donne donnent donné
    show montrer montre montrent montré, bring apporter apporte apportent apporté
    small minuscule minuscule minuscules minuscules, big énorme énorme énormes énormes
    old ancien ancienne anciens anciennes, new récent récente récents récentes, red rouge rouge rouges rouges
    good excellent excellente excellents excellentes, beautiful superbe superbe superbes superbes
    strange étrange étrange étranges étranges, famous célèbre célèbre célèbres célèbres
    green vert verte verts vertes, black noir noire noirs noires, white blanc blanche blancs blanches
    heavy lourd lourde lourds lourdes, clean propre propre propres propres
    the le la les les, a un une des des, my mon ma mes mes, our notre notre nos nos, this ce cette ces ces
    has a ont, can peut peuvent, must doit doivent, will va vont
    behind derrière, beside à_côté_de, near près_de, inside dans
    today aujourd'hui, now maintenant, sometimes parfois, perhaps apparemment, luckily heureusement
    because parce_que, although même_si, while pendant_que, if si
    """)
}
