"""English words that can stand for each other in most sentences, inflection included."""

_GROUPS = """
big/large bigger/larger biggest/largest small/little huge/enormous/immense tiny/minuscule
quick/fast/rapid quicker/faster quickest/fastest quickly/rapidly/swiftly slowly/gradually
happy/glad sad/unhappy angry/furious afraid/scared/frightened tired/weary sick/ill
smart/clever stupid/foolish brave/courageous calm/tranquil polite/courteous rude/impolite
rich/wealthy cheap/inexpensive expensive/costly beautiful/lovely ugly/unsightly
strange/peculiar/weird famous/renowned important/significant crucial/vital/essential
main/principal/primary difficult/tough easy/simple correct/accurate wrong/incorrect
entire/whole enough/sufficient extra/additional usual/customary typical/characteristic
common/widespread rare/uncommon obvious/evident likely/probable unlikely/improbable
possible/feasible necessary/required useful/helpful useless/worthless harmful/damaging
dangerous/hazardous safe/secure strong/powerful weak/feeble wide/broad narrow/slim
quiet/silent loud/noisy dirty/filthy wet/damp empty/vacant ancient/antique
modern/contemporary previous/prior subsequent/ensuing initial/original final/concluding
annual/yearly exact/precise similar/comparable different/dissimilar various/assorted
numerous/countless suitable/appropriate reliable/dependable honest/truthful funny/amusing
boring/dull excellent/superb/outstanding terrible/awful/dreadful wonderful/marvellous
nice/pleasant tasty/delicious broken/damaged nearest/closest distant/faraway brief/short
urgent/pressing complicated/intricate specific/particular mandatory/compulsory
illegal/unlawful legal/lawful fake/counterfeit genuine/authentic hidden/concealed
almost/nearly often/frequently rarely/seldom usually/normally/typically maybe/perhaps
sometimes/occasionally mainly/chiefly/mostly completely/entirely/totally really/truly
approximately/roughly exactly/precisely immediately/instantly finally/eventually
previously/formerly currently/presently initially/originally subsequently/afterwards
especially/particularly clearly/plainly certainly/surely probably/presumably also/additionally
therefore/thus/hence however/nevertheless although/though among/amongst
toward/towards until/till beneath/underneath altogether/overall recently/lately
everyone/everybody someone/somebody anyone/anybody suddenly/abruptly annually/yearly
buy/purchase buys/purchases bought/purchased buying/purchasing
begin/start/commence begins/starts/commences began/started/commenced
finish/complete finishes/completes finished/completed finishing/completing
ended/concluded stop/halt stops/halts stopped/halted stopping/halting
help/assist helps/assists helped/assisted helping/assisting
need/require needs/requires needed/required want/desire wants/desires wanted/desired
get/obtain gets/obtains got/obtained getting/obtaining received/acquired receives/acquires
show/display shows/displays showed/displayed shown/displayed showing/displaying
choose/select chooses/selects chose/selected chosen/selected choosing/selecting
build/construct builds/constructs built/constructed create/produce creates/produces
created/produced creating/producing used/employed using/employing
try/attempt tries/attempts tried/attempted trying/attempting
keep/retain keeps/retains kept/retained keeping/retaining
allow/permit allows/permits allowed/permitted allowing/permitting
happen/occur happens/occurs happened/occurred happening/occurring
seem/appear seems/appears seemed/appeared stay/remain stays/remains stayed/remained
fix/repair fixes/repairs fixed/repaired fixing/repairing
changed/altered changing/altering
find/discover finds/discovers discovered/uncovered give/provide gives/provides gave/provided
send/dispatch sends/dispatches sent/dispatched said/stated
tell/inform tells/informs told/informed answer/reply answers/replies answered/replied
speak/talk speaks/talks spoke/talked shout/yell shouted/yelled
think/believe thinks/believes understand/comprehend remember/recall remembered/recalled
explain/clarify explained/clarified describe/depict describes/depicts described/depicted
suggest/propose suggests/proposes suggested/proposed announce/declare announced/declared
check/verify checks/verifies checked/verified examine/inspect examined/inspected
collect/gather collects/gathers collected/gathered eat/consume eats/consumes ate/consumed
throw/toss throws/tosses threw/tossed jump/leap jumped/leapt
destroy/demolish destroyed/demolished protect/defend protected/defended
reduce/lessen reduces/lessens reduced/lessened improve/enhance improved/enhanced
grow/expand grows/expands grew/expanded divide/split divided/separated
combine/merge combined/merged connect/link connected/linked remove/eliminate removed/eliminated
include/contain includes/contains included/contained founded/established located/situated
live/reside lived/resided died/perished killed/slain defeated/beaten
forbid/prohibit banned/prohibited refuse/decline refused/declined hire/recruit hired/recruited
achieve/attain achieved/attained predict/forecast calculate/compute calculated/computed
named/called considered/regarded vanish/disappear
vanished/disappeared owns/possesses owned/possessed wrote/authored
car/automobile cars/automobiles truck/lorry trucks/lorries bike/bicycle bikes/bicycles
plane/aircraft ship/vessel ships/vessels road/street roads/streets taxi/cab
house/home houses/homes shop/store shops/stores sofa/couch
country/nation countries/nations area/region areas/regions place/location places/locations
child/kid children/kids people/persons person/individual friend/pal friends/pals
doctor/physician doctors/physicians lawyer/attorney lawyers/attorneys teacher/instructor
teachers/instructors student/pupil students/pupils author/writer authors/writers
worker/employee workers/employees boss/manager customer/client customers/clients
company/firm companies/firms job/occupation jobs/occupations salary/wage money/cash
price/cost prices/costs invoice/bill invoices/bills
film/movie films/movies picture/image pictures/images photo/photograph photos/photographs
song/tune songs/tunes story/tale stories/tales phone/telephone phones/telephones
problem/issue problems/issues mistake/error mistakes/errors question/query questions/queries
idea/notion ideas/notions goal/aim goals/aims purpose/objective result/outcome results/outcomes
method/technique methods/techniques type/kind/sort types/kinds/sorts part/portion parts/portions
amount/quantity amounts/quantities example/instance examples/instances topic/subject
choice/option choices/options chance/opportunity benefit/advantage benefits/advantages
danger/peril risk/hazard risks/hazards illness/disease illnesses/diseases medicine/medication
trip/journey trips/journeys holiday/vacation centre/middle border/boundary borders/boundaries
rule/regulation rules/regulations task/chore tasks/chores tool/implement tools/implements
battle/fight battles/fights enemy/foe enemies/foes victory/triumph leader/chief leaders/chiefs
freedom/liberty effect/impact effects/impacts era/epoch meeting/gathering meetings/gatherings
forest/woodland stone/rock stones/rocks soil/dirt ocean/sea oceans/seas rubbish/garbage/trash
box/carton boxes/cartons bag/sack bags/sacks parcel/package parcels/packages
cookie/biscuit cookies/biscuits drink/beverage drinks/beverages clothes/garments
"""


def _table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for group in _GROUPS.split():
        words = group.split("/")
        for word in words:
            table[word] = sorted({*table.get(word, ()), *words} - {word})
    return table


SYNONYMS = _table()
